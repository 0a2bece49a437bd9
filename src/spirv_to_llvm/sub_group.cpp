// Votes, ballots, shuffles and block accesses within a sub-group.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

// Newer than the oldest spirv-headers that we build with.
constexpr auto OpSubgroupBlockPrefetchINTEL = static_cast<spv::Op>(6221);

Value* own_lane(Builder& b) { return work_item_query(b, spv::BuiltIn::SubgroupLocalInvocationId); }
Value* full_width(Builder& b) { return work_item_query(b, spv::BuiltIn::SubgroupMaxSize); }

/// `count` is from 1 to 64.
Value* first_lanes(Builder& b, Value* count) {
  Value* absent = b.CreateSub(b.getInt32(64), count);
  return b.CreateLShr(b.getInt64(~0ULL), b.CreateZExt(absent, b.getInt64Ty()));
}

/// The operands after the execution scope.
Operation within_sub_group(const Operation& op) {
  if (op.constant(0) != Word(spv::Scope::Subgroup))
    refuse("a non-uniform collective whose scope is not the sub-group");
  return op.drop_front(1);
}

Value* predicate(const Operation& op) { return op.builder.CreateIsNotNull(op.integer(0)); }

Value* count_zeros(Builder& b, llvm::Intrinsic::ID end, Value* mask) {
  return b.CreateTrunc(b.CreateBinaryIntrinsic(end, mask, b.getFalse()), b.getInt32Ty());
}

Value* first_active_lane(Builder& b) {
  return count_zeros(b, llvm::Intrinsic::cttz, ballot(b, b.getTrue()));
}

Value* holds_for_all(Builder& b, Value* condition) {
  return b.CreateIsNull(ballot(b, b.CreateNot(condition)));
}

Value* all_equal(const Operation& op) {
  Builder& b = op.builder;
  Value* value = op.numbers(0);
  Value* first = shuffle(b, value, first_active_lane(b));
  Value* equal = value->getType()->isFPOrFPVectorTy() ? b.CreateFCmpOEQ(value, first)
                                                      : b.CreateICmpEQ(value, first);
  Value* all = component(b, equal, 0);
  for (unsigned index = 1; index < member_count(equal->getType()); ++index)
    all = b.CreateAnd(all, component(b, equal, index));
  return holds_for_all(b, all);
}

/// A ballot operand as an i64, without the lanes that even a full sub-group lacks.
Value* ballot_operand(const Operation& op, std::size_t index) {
  Builder& b = op.builder;
  Value* words = op.value(index, llvm::FixedVectorType::get(b.getInt32Ty(), 4));
  Value* low = b.CreateZExt(component(b, words, 0), b.getInt64Ty());
  Value* high = b.CreateShl(b.CreateZExt(component(b, words, 1), b.getInt64Ty()), 32);
  Value* mask = b.CreateOr(low, high);
  return b.CreateAnd(mask, first_lanes(b, full_width(b)));
}

Value* as_result(const Operation& op, Value* number) {
  op.require(op.type->isIntegerTy(), "its result must be a scalar integer");
  return op.builder.CreateZExtOrTrunc(number, op.type);
}

Value* count_ballot(const Operation& op) {
  Builder& b = op.builder;
  Value* mask = ballot_operand(op, 1);
  const auto operation = static_cast<spv::GroupOperation>(op.word(0));
  if (operation != spv::GroupOperation::Reduce) {
    Value* end = b.getInt64(operation == spv::GroupOperation::InclusiveScan ? 2 : 1);
    end = b.CreateShl(end, b.CreateZExt(own_lane(b), b.getInt64Ty()));
    mask = b.CreateAnd(mask, b.CreateSub(end, b.getInt64(1)));
  }
  return as_result(op, b.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, mask));
}

/// Operand 0 from the lane that is `opcode` of this lane and operand 1.
Value* shuffle_relative(const Operation& op, llvm::Instruction::BinaryOps opcode) {
  Builder& b = op.builder;
  Value* lane = own_lane(b);
  return shuffle(b, op.numbers(0), b.CreateBinOp(opcode, lane, op.unsigned_integer(1, 32)));
}

Value* shuffle_absolute(const Operation& op) {
  return shuffle(op.builder, op.numbers(0), op.unsigned_integer(1, 32));
}

/// Operand 0 from the lane at `position`, wrapped round this lane's cluster.
Value* shuffle_in_cluster(const Operation& op, Value* position, Value* cluster) {
  Builder& b = op.builder;
  Value* lane = own_lane(b);
  Value* within = b.CreateSub(cluster, b.getInt32(1));
  Value* source = b.CreateXor(lane, b.CreateAnd(b.CreateXor(lane, position), within));
  return shuffle(b, op.numbers(0), source);
}

Value* rotate_lanes(const Operation& op) {
  Builder& b = op.builder;
  Value* lane = own_lane(b);
  Value* position = b.CreateAdd(lane, op.unsigned_integer(1, 32));
  return shuffle_in_cluster(op, position,
                            op.size() > 2 ? op.unsigned_integer(2, 32) : full_width(b));
}

/// Intel's shuffles take two values, which lie side by side over twice the sub-group's width.
Value* shuffle_pair(const Operation& op, bool upward) {
  Builder& b = op.builder;
  Value* width = full_width(b);
  Value* lane = own_lane(b);
  Value* delta = op.unsigned_integer(2, 32);
  Value* position =
      upward ? b.CreateSub(b.CreateAdd(lane, width), delta) : b.CreateAdd(lane, delta);
  Value* source = b.CreateURem(position, width);
  Value* low = shuffle(b, op.numbers(0), source);
  Value* high = shuffle(b, op.value(1, low->getType()), source);
  return b.CreateSelect(b.CreateICmpULT(position, width), low, high);
}

/// Component `index` of this lane's part of a block.
Value* block_address(const Operation& op, Type* scalar, unsigned index) {
  Builder& b = op.builder;
  Value* row = b.CreateMul(full_width(b), b.getInt32(index));
  Value* offset = b.CreateZExt(b.CreateAdd(row, own_lane(b)), b.getInt64Ty());
  return b.CreateInBoundsGEP(scalar, op.pointer(0), offset);
}

Value* read_block(const Operation& op) {
  Type* scalar = op.yields_integers()->getScalarType();
  return generate(op.builder, op.type, [&](unsigned index) {
    return op.builder.CreateLoad(scalar, block_address(op, scalar, index));
  });
}

Value* write_block(const Operation& op) {
  Value* data = op.integers(1);
  for (unsigned index = 0; index < member_count(data->getType()); ++index) {
    Value* scalar = component(op.builder, data, index);
    op.builder.CreateStore(scalar, block_address(op, scalar->getType(), index));
  }
  return nullptr;
}

} // namespace

Value* present_lanes(Builder& b) {
  return first_lanes(b, work_item_query(b, spv::BuiltIn::SubgroupSize));
}

Value* ballot_vector(Builder& b, Value* lanes) {
  return generate(b, llvm::FixedVectorType::get(b.getInt32Ty(), 4), [&](unsigned index) {
    return index < 2 ? b.CreateTrunc(b.CreateLShr(lanes, 32 * index), b.getInt32Ty())
                     : b.getInt32(0);
  });
}

Value* has_lane(Builder& b, Value* lanes, Value* lane) {
  Value* position = b.CreateZExt(b.CreateAnd(lane, 63), b.getInt64Ty());
  return b.CreateTrunc(b.CreateLShr(lanes, position), b.getInt1Ty());
}

Value* ballot(Builder& b, Value* condition) {
  return call_builtin(b, Builtin::sub_group_ballot, b.getInt64Ty(), condition);
}

Value* shuffle(Builder& b, Value* value, Value* lane) {
  Type* scalar = value->getType()->getScalarType();
  const unsigned bits = llvm::PowerOf2Ceil(std::max(scalar->getScalarSizeInBits(), 8U));
  Type* carrier = scalar->isIntegerTy() ? b.getIntNTy(bits) : scalar;
  return generate(b, value->getType(), [&](unsigned index) {
    Value* own = b.CreateZExtOrBitCast(component(b, value, index), carrier);
    return b.CreateTruncOrBitCast(call_builtin(b, Builtin::sub_group_shuffle, carrier, {own, lane}),
                                  scalar);
  });
}

Outcome translate_sub_group(const Operation& op) {
  using BinaryOps = llvm::Instruction::BinaryOps;
  Builder& b = op.builder;
  const auto scoped = [&] { return within_sub_group(op); };
  switch (op.opcode) {
  case OpGroupNonUniformElect: {
    scoped();
    Value* lane = own_lane(b);
    return b.CreateICmpEQ(lane, first_active_lane(b));
  }
  case OpGroupNonUniformAll: return holds_for_all(b, predicate(scoped()));
  case OpSubgroupAllKHR: return holds_for_all(b, predicate(op));
  case OpGroupNonUniformAny: return b.CreateIsNotNull(ballot(b, predicate(scoped())));
  case OpSubgroupAnyKHR: return b.CreateIsNotNull(ballot(b, predicate(op)));
  case OpGroupNonUniformAllEqual: return all_equal(scoped());
  case OpSubgroupAllEqualKHR: return all_equal(op);

  case OpGroupNonUniformBallot: return ballot_vector(b, ballot(b, predicate(scoped())));
  case OpSubgroupBallotKHR: return ballot_vector(b, ballot(b, predicate(op)));
  case OpGroupNonUniformInverseBallot: {
    Value* mask = ballot_operand(scoped(), 0);
    return has_lane(b, mask, own_lane(b));
  }
  case OpGroupNonUniformBallotBitExtract: {
    Value* mask = ballot_operand(scoped(), 0);
    return has_lane(b, mask, op.unsigned_integer(2, 32));
  }
  case OpGroupNonUniformBallotBitCount: return count_ballot(scoped());
  case OpGroupNonUniformBallotFindLSB:
    return as_result(op, count_zeros(b, llvm::Intrinsic::cttz, ballot_operand(scoped(), 0)));
  case OpGroupNonUniformBallotFindMSB:
    return as_result(op, b.CreateSub(b.getInt32(63), count_zeros(b, llvm::Intrinsic::ctlz,
                                                                 ballot_operand(scoped(), 0))));

  case OpGroupNonUniformBroadcast:
  case OpGroupNonUniformShuffle: return shuffle_absolute(scoped());
  case OpSubgroupReadInvocationKHR:
  case OpSubgroupShuffleINTEL: return shuffle_absolute(op);
  case OpGroupNonUniformBroadcastFirst:
    return shuffle(b, scoped().numbers(0), first_active_lane(b));
  case OpSubgroupFirstInvocationKHR: return shuffle(b, op.numbers(0), first_active_lane(b));
  case OpGroupNonUniformShuffleXor: return shuffle_relative(scoped(), BinaryOps::Xor);
  case OpSubgroupShuffleXorINTEL: return shuffle_relative(op, BinaryOps::Xor);
  case OpGroupNonUniformShuffleUp: return shuffle_relative(scoped(), BinaryOps::Sub);
  case OpGroupNonUniformShuffleDown: return shuffle_relative(scoped(), BinaryOps::Add);
  case OpSubgroupShuffleUpINTEL: return shuffle_pair(op, /*upward=*/true);
  case OpSubgroupShuffleDownINTEL: return shuffle_pair(op, /*upward=*/false);
  case OpGroupNonUniformRotateKHR: return rotate_lanes(scoped());
  case OpGroupNonUniformQuadBroadcast:
    return shuffle_in_cluster(scoped(), op.unsigned_integer(2, 32), b.getInt32(4));
  case OpGroupNonUniformQuadSwap:
    return shuffle(b, scoped().numbers(0), b.CreateXor(own_lane(b), (op.constant(2) + 1) % 4));

  case OpSubgroupBlockReadINTEL: return read_block(op);
  case OpSubgroupBlockWriteINTEL: return write_block(op);
  default: return op.opcode == OpSubgroupBlockPrefetchINTEL ? Outcome(nullptr) : std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
