#include "codegen/cpu/vectorize/addresses.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// Beyond this many elements a lane, loading them all and shuffling costs more than a gather.
constexpr std::int64_t max_shuffled_pitch = 4;

/// A load or store of a scalar, or of a short vector, in every lane.
class Access {
public:
  Access(Lanes& lanes, Instruction& instruction)
      : lanes_(lanes), builder_(lanes.builder), instruction_(instruction),
        pointer_(getLoadStorePointerOperand(&instruction)),
        element_(getLoadStoreType(&instruction)->getScalarType()),
        element_bits_(instruction.getDataLayout().getTypeSizeInBits(element_)),
        count_(static_cast<std::int64_t>(leaf_types(getLoadStoreType(&instruction)).size())),
        is_load_(isa<LoadInst>(instruction)) {}

  Values widen() {
    if (instruction_.isAtomic() || instruction_.isVolatile() || element_->isAggregateType() ||
        !is_contained({8, 16, 32, 64}, element_bits_))
      return replicate(lanes_, instruction_);
    alignment_ = commonAlignment(getLoadStoreAlignment(&instruction_), element_bits_ / 8);
    if (!is_load_) stored_ = lanes_.leaves(instruction_.getOperand(0));

    const auto stride = lanes_.strides.of(pointer_);
    const std::int64_t element_bytes = element_bits_ / 8;
    if (!stride || stride->step % element_bytes != 0) return scattered(/*is_rare=*/false);
    pitch_ = stride->step / element_bytes;
    if (!has_dense_form()) return scattered(/*is_rare=*/false);
    return strided(*stride);
  }

private:
  bool has_dense_form() const {
    if (pitch_ == count_ || (pitch_ == -1 && count_ == 1)) return true;
    const bool has_gaps = pitch_ > count_ && pitch_ <= max_shuffled_pitch &&
                          pitch_ <= static_cast<std::int64_t>(lanes_.width());
    return is_load_ && (pitch_ == 0 || has_gaps);
  }

  bool has_masked_form() const {
    const unsigned narrowest = lanes_.options.simd.narrowest_masked_access;
    return pitch_ == 0 ||
           (count_ == 1 && std::abs(pitch_) == 1 && narrowest != 0 && element_bits_ >= narrowest);
  }

  Values strided(Stride stride) {
    const bool is_masked = !is_full(lanes_.mask) && has_masked_form();
    Value* first = lanes_.first(pointer_);
    Value* is_dense = lanes_.follows_stride(pointer_);
    if (!stride.is_exact() && stride.sure_bits >= 32 &&
        points_into_small_object(lanes_, pointer_)) {
      if (Value* within = is_masked ? first_within_object(lanes_, pointer_) : first) {
        first = within;
        is_dense = builder_.getTrue();
      }
    }
    if (!is_masked) is_dense = builder_.CreateAnd(is_dense, all_lanes(builder_, lanes_.mask));
    return if_likely(
        builder_, is_dense, [&] { return dense(first, is_masked ? lanes_.mask : nullptr); },
        [&] { return scattered(/*is_rare=*/true); });
  }

  Values dense(Value* first, Value* mask) {
    if (pitch_ == 0) {
      Values leaves = split_into_leaves(
          builder_, builder_.CreateAlignedLoad(instruction_.getType(), first, alignment_));
      for (Value*& leaf : leaves) leaf = lanes_.splat(leaf);
      return leaves;
    }
    if (pitch_ > 1) return is_load_ ? load_interleaved(first) : store_interleaved(first);

    const auto in_memory_order = [&](Value* vector) {
      return vector != nullptr && pitch_ < 0 ? builder_.CreateVectorReverse(vector) : vector;
    };
    Value* lowest = pitch_ < 0 ? element_at(first, 1 - std::int64_t{lanes_.width()}) : first;
    if (is_load_) return {in_memory_order(load_contiguous(lowest, in_memory_order(mask)))};
    store_contiguous(in_memory_order(stored_.front()), lowest, in_memory_order(mask));
    return {};
  }

  Value* load_contiguous(Value* address, Value* mask) {
    Type* type = lanes_.vector_of(element_);
    if (mask == nullptr) return builder_.CreateAlignedLoad(type, address, alignment_);
    return builder_.CreateMaskedLoad(type, address, alignment_, mask, Constant::getNullValue(type));
  }

  void store_contiguous(Value* vector, Value* address, Value* mask) {
    // Without mask registers, a masked store costs many times a plain one.
    Value* is_plain = builder_.getInt1(mask == nullptr);
    if (mask != nullptr && !lanes_.options.simd.has_mask_registers)
      is_plain = all_lanes(builder_, mask);
    if_likely(
        builder_, is_plain,
        [&] {
          builder_.CreateAlignedStore(vector, address, alignment_);
          return Values();
        },
        [&] {
          builder_.CreateMaskedStore(vector, address, alignment_, mask);
          return Values();
        });
  }

  /// Shuffles go a register at a time, which LLVM lowers much faster than wider ones.
  unsigned register_lanes() const {
    return std::clamp<unsigned>(lanes_.options.simd.bits / element_bits_, max_shuffled_pitch, 64);
  }

  Value* concatenate(ArrayRef<Value*> parts) {
    return parts.size() == 1 ? parts.front() : concatenateVectors(builder_, parts);
  }

  Values load_interleaved(Value* first) {
    const std::int64_t chunk = std::min(register_lanes(), lanes_.width());
    Type* type = FixedVectorType::get(element_, chunk);
    SmallVector<Values> parts(count_);
    for (std::int64_t lane = 0; lane < lanes_.width(); lane += chunk) {
      // The gap after the last lane may lie outside the object, so the last load steps back.
      const std::int64_t back = lane + chunk == lanes_.width() ? pitch_ - count_ : 0;
      const std::int64_t last_start = (pitch_ - 1) * chunk;
      Values loaded;
      for (std::int64_t start = 0; start <= last_start; start += chunk)
        loaded.push_back(builder_.CreateAlignedLoad(
            type, element_at(first, (lane * pitch_) + start - (start == last_start ? back : 0)),
            alignment_));
      Value* memory = concatenate(loaded);
      for (const auto [leaf, part] : enumerate(parts)) {
        auto picks = createStrideMask(leaf, pitch_, chunk);
        for (int& pick : picks) pick += pick >= last_start ? static_cast<int>(back) : 0;
        part.push_back(builder_.CreateShuffleVector(memory, picks));
      }
    }
    return map_to_vector<4>(parts, [&](const Values& part) { return concatenate(part); });
  }

  Values store_interleaved(Value* first) {
    const unsigned chunk = std::min(register_lanes(), lanes_.width());
    for (unsigned lane = 0; lane < lanes_.width(); lane += chunk) {
      Values parts;
      for (Value* leaf : stored_) parts.push_back(slice(builder_, leaf, lane, chunk));
      builder_.CreateAlignedStore(
          builder_.CreateShuffleVector(concatenate(parts), createInterleaveMask(chunk, count_)),
          element_at(first, lane * count_), alignment_);
    }
    return {};
  }

  Values scattered(bool is_rare) {
    const Simd& simd = lanes_.options.simd;
    const bool in_hardware = element_bits_ >= 32 && (is_load_ ? simd.has_gather : simd.has_scatter);
    // Otherwise LLVM writes the lanes out one by one, with a branch for each if there is a mask.
    if (!in_hardware && (is_rare || !is_full(lanes_.mask))) return replicate(lanes_, instruction_);

    auto indexed = as_indexed(lanes_, pointer_);
    const auto addresses_of = [&](std::int64_t leaf) {
      if (!indexed) return element_at(lanes_.vector(pointer_), leaf);
      IndexedAddress moved = *indexed;
      moved.base = element_at(moved.base, leaf);
      return moved.at(builder_, moved.indices);
    };
    Type* type = lanes_.vector_of(element_);
    Values leaves;
    for (std::int64_t leaf = 0; leaf < count_; ++leaf) {
      if (is_load_)
        leaves.push_back(builder_.CreateMaskedGather(type, addresses_of(leaf), alignment_,
                                                     lanes_.mask, Constant::getNullValue(type)));
      else
        builder_.CreateMaskedScatter(stored_[leaf], addresses_of(leaf), alignment_, lanes_.mask);
    }
    return leaves;
  }

  Value* element_at(Value* address, std::int64_t index) {
    return index == 0 ? address : builder_.CreateConstGEP1_64(element_, address, index);
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  Instruction& instruction_;
  Value* pointer_;
  Type* element_;
  unsigned element_bits_;
  std::int64_t count_; ///< Elements that each lane accesses.
  bool is_load_;
  std::int64_t pitch_ = 0; ///< Elements from one lane to the next.
  Align alignment_;
  Values stored_;
};

} // namespace

Values widen_load(Lanes& lanes, LoadInst& load) { return Access(lanes, load).widen(); }

void widen_store(Lanes& lanes, StoreInst& store) { Access(lanes, store).widen(); }

} // namespace specfold::codegen::cpu
