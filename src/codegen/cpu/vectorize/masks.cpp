#include "codegen/cpu/vectorize/masks.hpp"

#include "codegen/cpu/control_flow.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

unsigned width_of(const Value* vector) {
  return cast<FixedVectorType>(vector->getType())->getNumElements();
}

bool is_full(const Value* mask) {
  return isa<Constant>(mask) && cast<Constant>(mask)->isAllOnesValue();
}

Value* mask_bits(IRBuilderBase& builder, Value* mask) {
  return builder.CreateBitCast(mask, builder.getIntNTy(width_of(mask)));
}

Value* narrow_mask(IRBuilderBase& builder, Value* mask, Value* condition) {
  return is_full(mask) ? condition : builder.CreateLogicalAnd(mask, condition);
}

void for_each_lane(IRBuilderBase& builder, Value* mask, function_ref<void(Value* lane)> body) {
  if (is_full(mask)) return repeat(builder, builder.getInt64(width_of(mask)), body);

  Value* all = builder.CreateZExt(mask_bits(builder, mask), builder.getInt64Ty());
  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* header = new_block(builder, "lane");
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  PHINode* left = builder.CreatePHI(all->getType(), 2, "lanes_left");
  left->addIncoming(all, before);
  body(builder.CreateBinaryIntrinsic(Intrinsic::cttz, left, builder.getTrue()));
  Value* rest = builder.CreateAnd(left, builder.CreateSub(left, builder.getInt64(1)));
  left->addIncoming(rest, builder.GetInsertBlock());
  BasicBlock* after = new_block(builder, "lanes_done");
  builder.CreateCondBr(builder.CreateIsNotNull(rest), header, after);
  builder.SetInsertPoint(after);
}

Value* concatenate(IRBuilderBase& builder, ArrayRef<Value*> vectors) {
  return vectors.size() == 1 ? vectors.front() : concatenateVectors(builder, vectors);
}

Value* slice(IRBuilderBase& builder, Value* vector, unsigned first, unsigned count) {
  if (count == width_of(vector)) return vector;
  return builder.CreateShuffleVector(vector, createSequentialMask(first, count, 0));
}

} // namespace specfold::codegen::cpu
