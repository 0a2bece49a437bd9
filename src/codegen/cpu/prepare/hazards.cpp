// What is harmless in the source but not in LLVM, or not across the lanes of a vector.

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

void guard_zero_divisors(Kernel& kernel) {
  for (BinaryOperator* division : find_all<BinaryOperator>(*kernel.function)) {
    if (!division->isIntDivRem()) continue;
    IRBuilder<> builder(division);
    Value* divisor = builder.CreateFreeze(division->getOperand(1));
    division->setOperand(1, builder.CreateBinaryIntrinsic(Intrinsic::umax, divisor,
                                                          ConstantInt::get(divisor->getType(), 1)));
  }
}

void drop_hints(Kernel& kernel) {
  for (IntrinsicInst* call : find_all<IntrinsicInst>(*kernel.function)) {
    const bool is_hint =
        call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == Intrinsic::prefetch;
    if (is_hint && call->use_empty()) call->eraseFromParent();
  }
}

} // namespace specfold::codegen::cpu
