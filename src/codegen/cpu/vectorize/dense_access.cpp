#include "codegen/cpu/streaming.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/access.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/transpose.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

Values load_interleaved(const Access& access, std::int64_t pitch, Value* first) {
  IRBuilder<>& builder = access.lanes.builder;
  const std::int64_t chunk = access.chunk();
  const std::int64_t last_start = (pitch * access.lanes.width()) - chunk;
  Type* type = FixedVectorType::get(access.element, chunk);
  Values pieces;
  for (std::int64_t start = 0; start <= last_start; start += chunk) {
    // The gap after the last lane may lie outside the object, so the last load steps back.
    const std::int64_t back = start == last_start ? pitch - access.count : 0;
    Value* piece =
        builder.CreateAlignedLoad(type, access.element_at(first, start - back), access.alignment);
    if (back != 0)
      piece = builder.CreateShuffleVector(piece, createSequentialMask(back, chunk - back, back));
    pieces.push_back(piece);
  }
  Values fields = split_fields(builder, pieces, pitch, chunk);
  fields.truncate(access.count);
  return fields;
}

/// Stores `pieces` end to end, past the caches if that was asked for and the address allows.
Values store_whole(const Access& access, ArrayRef<Value*> pieces, Value* address) {
  IRBuilder<>& builder = access.lanes.builder;
  const std::int64_t length = width_of(pieces.front());
  const auto store = [&](Align alignment, bool streams) {
    for (const auto [index, piece] : enumerate(pieces)) {
      const std::int64_t start = static_cast<std::int64_t>(index) * length;
      StoreInst* store =
          builder.CreateAlignedStore(piece, access.element_at(address, start),
                                     commonAlignment(alignment, start * access.element_bytes));
      if (streams) make_non_temporal(*store);
    }
    return Values();
  };

  const std::uint64_t line =
      MinAlign(length * access.element_bytes * pieces.size(), cache_line_bytes);
  if (!should_stream(access.instruction) || line < tuning::min_streamed_bytes)
    return store(access.alignment, false);
  Value* low_bits =
      builder.CreateAnd(builder.CreatePtrToInt(address, builder.getInt64Ty()), line - 1);
  return if_likely(
      builder, builder.CreateIsNull(low_bits), [&] { return store(Align(line), true); },
      [&] { return store(access.alignment, false); });
}

/// The elements of idle lanes exist too, and no other vector writes them.
bool owns_whole_vector(const Access& access) {
  const auto* array = dyn_cast<AllocaInst>(getUnderlyingObject(access.pointer));
  return array != nullptr && array->hasMetadata(interleaved_mark) &&
         access.lanes.strides.of(access.pointer)->is_exact();
}

Values store_contiguous(const Access& access, Value* vector, Value* address, Value* mask) {
  IRBuilder<>& builder = access.lanes.builder;
  if (mask != nullptr && owns_whole_vector(access)) {
    Value* old = builder.CreateAlignedLoad(vector->getType(), address, access.alignment);
    return store_whole(access, builder.CreateSelect(mask, vector, old), address);
  }
  // Without mask registers, a masked store costs many times a plain one; but see
  // `unmask_local_accesses`.
  const bool prefers_plain =
      (!access.lanes.options.simd.has_mask_registers && !access.is_local()) ||
      should_stream(access.instruction);
  Value* is_plain = builder.getInt1(mask == nullptr);
  if (mask != nullptr && prefers_plain) is_plain = all_lanes(builder, mask);
  return if_likely(
      builder, is_plain, [&] { return store_whole(access, vector, address); },
      [&] {
        builder.CreateMaskedStore(vector, address, access.alignment, mask);
        return Values();
      });
}

Value* load_contiguous(const Access& access, Value* address, Value* mask) {
  IRBuilder<>& builder = access.lanes.builder;
  Type* type = access.lanes.vector_of(access.element);
  if (mask == nullptr || owns_whole_vector(access))
    return builder.CreateAlignedLoad(type, address, access.alignment);
  return builder.CreateMaskedLoad(type, address, access.alignment, mask,
                                  access.is_local() ? nullptr : Constant::getNullValue(type));
}

} // namespace

bool has_dense_form(const Access& access, std::int64_t pitch) {
  if (pitch == access.count || (pitch == -1 && access.count == 1)) return true;
  const bool has_gaps =
      pitch > access.count && pitch <= tuning::max_shuffled_pitch && pitch <= access.chunk();
  return access.is_load && (pitch == 0 || has_gaps);
}

bool has_masked_form(const Access& access, std::int64_t pitch) {
  const std::int64_t narrowest = access.lanes.options.simd.narrowest_masked_access;
  if (pitch == 1 && owns_whole_vector(access)) return true;
  const bool is_wide_enough = narrowest != 0 && 8 * access.element_bytes >= narrowest;
  return pitch == 0 ||
         (access.count == 1 && std::abs(pitch) == 1 && (is_wide_enough || access.is_local()));
}

Values access_densely(const Access& access, std::int64_t pitch, Value* first, Value* mask) {
  IRBuilder<>& builder = access.lanes.builder;
  if (pitch == 0) {
    Values leaves = split_into_leaves(
        builder, builder.CreateAlignedLoad(access.instruction.getType(), first, access.alignment));
    for (Value*& leaf : leaves) leaf = access.lanes.splat(leaf);
    return leaves;
  }
  if (pitch > 1)
    return access.is_load
               ? load_interleaved(access, pitch, first)
               : store_whole(access, join_fields(builder, access.stored(), access.chunk()), first);

  const auto in_memory_order = [&](Value* vector) {
    return vector != nullptr && pitch < 0 ? builder.CreateVectorReverse(vector) : vector;
  };
  Value* lowest = access.element_at(first, pitch < 0 ? 1 - std::int64_t{access.lanes.width()} : 0);
  if (access.is_load)
    return {in_memory_order(load_contiguous(access, lowest, in_memory_order(mask)))};
  return store_contiguous(access, in_memory_order(access.stored().front()), lowest,
                          in_memory_order(mask));
}

} // namespace specfold::codegen::cpu
