#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// What all of `values` are, or null if they differ. A failure may leave dead instructions.
Value* recompute(IRBuilder<>& builder, ArrayRef<Value*> values, unsigned depth = 0) {
  if (all_equal(values)) return values.front();
  if (depth == tuning::max_recomputed_depth ||
      !all_of(values, IsaPred<BinaryOperator, CastInst, GetElementPtrInst>))
    return nullptr;
  const auto twins = map_to_vector(values, CastTo<Instruction>);
  const Instruction* model = twins.front();
  if (!all_of(twins, [&](const Instruction* twin) { return twin->isSameOperationAs(model); }))
    return nullptr;

  SmallVector<Value*> operands;
  for (unsigned index = 0; index < model->getNumOperands(); ++index) {
    const auto operand = [&](const Instruction* twin) { return twin->getOperand(index); };
    operands.push_back(recompute(builder, map_to_vector(twins, operand), depth + 1));
    if (operands.back() == nullptr) return nullptr;
  }
  Instruction* copy = model->clone();
  for (auto [use, operand] : zip_equal(copy->operands(), operands)) use = operand;
  for (const Instruction* twin : twins) copy->andIRFlags(twin);
  return builder.Insert(copy);
}

} // namespace

void recompute_equal_phis(Kernel& kernel) {
  for (PHINode* phi : find_all<PHINode>(*kernel.function)) {
    if (!phi->getType()->isIntOrPtrTy() || phi->hasConstantValue() != nullptr) continue;
    IRBuilder<> builder(phi->getParent(), phi->getParent()->getFirstInsertionPt());
    if (Value* value = recompute(builder, to_vector_of<Value*>(phi->incoming_values())))
      replace(*phi, value);
  }
}

} // namespace specfold::codegen::cpu
