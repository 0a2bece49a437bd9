#include "codegen/cpu/vectorize/addresses.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/vectorize/masks.hpp"

#include <llvm/ADT/MapVector.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_small(const Lanes& lanes, const Value* object) {
  return is_small_object(object, lanes.options.small_buffers);
}

} // namespace

bool points_into_small_object(const Lanes& lanes, const Value* pointer) {
  return all_of(objects_of(pointer), [&](const Value* object) { return is_small(lanes, object); });
}

Value* first_within_object(Lanes& lanes, Value* pointer) {
  const auto objects = objects_of(pointer);
  if (objects.size() != 1) return nullptr;
  IRBuilder<>& builder = lanes.builder;
  Value* object = builder.CreateAddrSpaceCast(lanes.first(const_cast<Value*>(objects.front())),
                                              pointer->getType());
  Value* offset = builder.CreatePtrDiff(builder.getInt8Ty(), lanes.first(pointer), object);
  offset = builder.CreateTrunc(offset, builder.getInt32Ty());
  return builder.CreatePtrAdd(object, builder.CreateSExt(offset, builder.getInt64Ty()));
}

Value* active_lanes_follow(Lanes& lanes, Value* pointer, std::int64_t step) {
  const auto indexed = as_indexed(lanes, pointer);
  if (!indexed) return nullptr;
  IRBuilder<>& builder = lanes.builder;
  Value* first = builder.CreatePtrDiff(builder.getInt8Ty(), lanes.first(pointer), indexed->base);
  first = builder.CreateTrunc(first, builder.getInt32Ty());
  Value* offsets = builder.CreateShl(indexed->indices, Log2_32(indexed->scale));
  Value* strays = builder.CreateICmpNE(offsets, lanes.ramp(first, step));
  return builder.CreateNot(any_lane(builder, narrow_mask(builder, lanes.mask, strays)));
}

Value* IndexedAddress::at(IRBuilderBase& builder, Value* index) const {
  return builder.CreateGEP(builder.getIntNTy(8 * scale), base,
                           builder.CreateSExt(index, index->getType()->getWithNewBitWidth(64)));
}

std::optional<IndexedAddress> as_indexed(Lanes& lanes, Value* pointer) {
  IRBuilder<>& builder = lanes.builder;
  SmallMapVector<Value*, APInt, 4> terms;
  APInt constant(64, 0);
  Value* object = pointer->stripPointerCasts();
  while (auto* step = dyn_cast<GEPOperator>(object)) {
    if (!step->collectOffset(builder.GetInsertBlock()->getDataLayout(), 64, terms, constant))
      return std::nullopt;
    object = step->getPointerOperand()->stripPointerCasts();
  }
  if (!is_small(lanes, object)) return std::nullopt;

  unsigned shift = std::min(3U, constant.countr_zero());
  for (const auto& [index, factor] : terms) shift = std::min(shift, factor.countr_zero());
  const auto scaled = [&](Value* index, const APInt& factor) {
    Type* narrow = index->getType()->getWithNewBitWidth(32);
    return builder.CreateMul(builder.CreateSExtOrTrunc(index, narrow),
                             ConstantInt::get(narrow, factor.ashr(shift).trunc(32)));
  };

  Value* uniform = scaled(builder.getInt32(1), constant);
  for (const auto& [index, factor] : terms)
    if (!lanes.varies(index))
      uniform = builder.CreateAdd(uniform, scaled(lanes.first(index), factor));
  Value* indices = lanes.splat(uniform);
  for (const auto& [index, factor] : terms)
    if (lanes.varies(index))
      indices = builder.CreateAdd(indices, scaled(lanes.vector(index), factor));
  return IndexedAddress{builder.CreateAddrSpaceCast(lanes.first(object), pointer->getType()),
                        indices, 1U << shift};
}

} // namespace specfold::codegen::cpu
