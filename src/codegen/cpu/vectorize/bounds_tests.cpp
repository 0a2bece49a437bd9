// The quick test that a checked run makes for a whole vector. It may fail where every lane is in
// bounds, since the lanes are then tested one by one.

#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

Value* are_active_lanes_below(Lanes& lanes, Value* numbers, Value* limits) {
  IRBuilder<>& builder = lanes.builder;
  Value* beyond = builder.CreateICmpUGE(numbers, limits);
  return builder.CreateNot(any_lane(builder, narrow_mask(builder, lanes.mask, beyond)));
}

/// Numbers that follow a stride are tested at their ends, whether or not those lanes are active.
Value* test_ends(Lanes& lanes, Value* value, std::int64_t step, Value* limit) {
  IRBuilder<>& builder = lanes.builder;
  const std::int64_t span = step * (lanes.width() - 1);
  Value* lowest =
      builder.CreateAdd(lanes.first(value), builder.getInt64(std::min<std::int64_t>(span, 0)));
  Value* room = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, lanes.first(limit),
                                              builder.getInt64(std::abs(span)));
  return builder.CreateFreeze(
      builder.CreateAnd(builder.CreateICmpULT(lowest, room), lanes.follows_stride(value)));
}

/// For `start + index * 2^shift`, compares the indices, which take half the registers. Null for a
/// value of another form.
Value* test_indices(Lanes& lanes, Value* value, Value* limit) {
  using namespace PatternMatch;
  IRBuilder<>& builder = lanes.builder;
  Value* start = nullptr;
  Value* index = nullptr;
  std::uint64_t shift = 0;
  const auto scaled = m_Shl(m_ZExtOrSExt(m_Value(index)), m_ConstantInt(shift));
  if (!match(value, m_c_Add(scaled, m_Value(start))) || lanes.varies(start) ||
      isa<Constant>(start) || !index->getType()->isIntegerTy(32) || shift >= 32)
    return nullptr;
  Value* room =
      builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, lanes.first(limit), lanes.first(start));
  room =
      builder.CreateBinaryIntrinsic(Intrinsic::umin, room, builder.getInt64(1ULL << (31 + shift)));
  Value* count =
      builder.CreateLShr(builder.CreateAdd(room, builder.getInt64((1ULL << shift) - 1)), shift);
  return are_active_lanes_below(lanes, lanes.vector(index),
                                lanes.splat(builder.CreateTrunc(count, index->getType())));
}

} // namespace

Value* test_all_below(Lanes& lanes, Value* value, Value* limit) {
  if (!lanes.varies(limit)) {
    const auto stride = lanes.strides.of(value);
    if (stride && isInt<48>(stride->step)) return test_ends(lanes, value, stride->step, limit);
    if (Value* verdict = test_indices(lanes, value, limit)) return verdict;
  }
  return are_active_lanes_below(lanes, lanes.vector(value), lanes.vector(limit));
}

} // namespace specfold::codegen::cpu
