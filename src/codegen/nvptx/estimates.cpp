// The special function unit estimates reciprocals, roots and the like in one instruction.

#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

/// Of the estimates below, in ULP.
constexpr float estimate_error = 2.5;

/// Within 2 ULP, as `div.full`. But its reciprocal can be shared, and moved out of a loop.
Value* estimate_quotient(Builder& builder, Value* dividend, Value* divisor) {
  if (const llvm::APFloat* known = nullptr; match(divisor, m_APFloat(known)) && known->isNormal()) {
    const llvm::APFloat inverse = llvm::APFloat(1.0F) / *known;
    if (inverse.isNormal())
      return builder.CreateFMul(dividend, llvm::ConstantFP::get(divisor->getType(), inverse));
  }
  // A power of two near 1 / sqrt(divisor). It makes the divisor and its reciprocal normal, and
  // moves the dividend only towards the quotient.
  Value* bits = builder.CreateBitCast(divisor, builder.getInt32Ty());
  Value* halved = builder.CreateAnd(builder.CreateLShr(bits, 1), 127 << 23);
  Value* scale = builder.CreateBitCast(builder.CreateSub(builder.getInt32(190 << 23), halved),
                                       divisor->getType());
  Value* inverse = builder.CreateIntrinsic(llvm::Intrinsic::nvvm_rcp_approx_ftz_f,
                                           {builder.CreateFMul(divisor, scale)});
  return builder.CreateFMul(builder.CreateFMul(dividend, scale), inverse);
}

Value* estimate(Builder& builder, llvm::ArrayRef<Value*> operands) {
  return operands.size() == 1
             ? builder.CreateIntrinsic(llvm::Intrinsic::nvvm_sqrt_approx_f, operands)
             : estimate_quotient(builder, operands[0], operands[1]);
}

} // namespace

void estimate_divisions_and_roots(llvm::Function& kernel) {
  for (llvm::Instruction* instruction : divisions_and_roots(kernel))
    if (llvm::cast<llvm::FPMathOperator>(instruction)->getFPAccuracy() >= estimate_error)
      expand_division_or_root(*instruction, estimate);
}

} // namespace specfold::codegen::nvptx
