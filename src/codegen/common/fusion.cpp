#include "codegen/common/instructions.hpp"
#include "codegen/common/same_bits.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen {

using namespace llvm;

namespace {

Instruction* as_fusable(Value* value, unsigned opcode) {
  auto* operation = dyn_cast<Instruction>(value);
  const bool fusable =
      operation != nullptr && operation->getOpcode() == opcode && operation->hasAllowContract();
  return fusable ? operation : nullptr;
}

void fuse(Instruction& sum) {
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  for (const unsigned side : {0, 1}) {
    const Instruction* product = as_fusable(sum.getOperand(side), Instruction::FMul);
    if (product == nullptr) continue;
    IRBuilder<> builder(&sum);
    Value* factor = product->getOperand(0);
    Value* addend = sum.getOperand(1 - side);
    if (Value*& negated = side == 0 ? addend : factor; subtracts)
      negated = builder.CreateFNeg(negated);
    replace(sum, builder.CreateFMA(factor, product->getOperand(1), addend, &sum));
    return;
  }
}

void settle_multiply_add(IntrinsicInst& call, bool fuses) {
  if (fuses)
    return call.setCalledFunction(
        Intrinsic::getOrInsertDeclaration(call.getModule(), Intrinsic::fma, {call.getType()}));
  IRBuilder<> builder(&call);
  Value* product = builder.CreateFMulFMF(call.getArgOperand(0), call.getArgOperand(1), &call);
  replace(call, builder.CreateFAddFMF(product, call.getArgOperand(2), &call));
}

} // namespace

bool has_relaxed_maths(Function& kernel) {
  auto operations = find_all<BinaryOperator>(kernel);
  erase_if(operations, [](const Value* operation) { return !isa<FPMathOperator>(operation); });
  return !operations.empty() && all_of(operations, std::mem_fn(&Instruction::hasAllowReassoc));
}

void settle_fusion(Function& kernel, function_ref<bool(const Type&)> has_fma) {
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    if (!isa<FPMathOperator>(instruction)) continue;
    const bool fuses = has_fma(*instruction.getType()->getScalarType());
    auto* call = dyn_cast<IntrinsicInst>(&instruction);
    if (call != nullptr && call->getIntrinsicID() == Intrinsic::fmuladd)
      settle_multiply_add(*call, fuses);
    else if (fuses && (as_fusable(&instruction, Instruction::FAdd) ||
                       as_fusable(&instruction, Instruction::FSub)))
      fuse(instruction);
  }
  for (Instruction& instruction : instructions(kernel))
    if (isa<FPMathOperator>(instruction)) instruction.setHasAllowContract(false);
}

} // namespace specfold::codegen
