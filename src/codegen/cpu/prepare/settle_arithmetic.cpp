#include "codegen/common/same_bits.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include <cmath>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// A float out of range gives the lowest integer, as x86 has it, whether or not it is a constant.
void settle_conversion(CastInst& cast) {
  IRBuilder<> builder(&cast);
  Type* type = cast.getType();
  const unsigned bits = type->getScalarSizeInBits();
  Value* limit = ConstantFP::get(cast.getSrcTy(), std::ldexp(1.0, static_cast<int>(bits) - 1));
  Value* top_bit = ConstantInt::get(type, APInt::getSignMask(bits));
  const auto to_signed = [&](Value* real) {
    Value* fits = builder.CreateFCmpOLT(builder.CreateUnaryIntrinsic(Intrinsic::fabs, real), limit);
    return builder.CreateSelect(fits, builder.CreateFPToSI(real, type), top_bit);
  };

  Value* real = cast.getOperand(0);
  if (isa<FPToSIInst>(cast)) return replace(cast, to_signed(real));
  Value* is_high = builder.CreateFCmpOGE(real, limit);
  Value* low = to_signed(builder.CreateSelect(is_high, builder.CreateFSub(real, limit), real));
  replace(cast, builder.CreateSelect(is_high, builder.CreateXor(low, top_bit), low));
}

/// Of two zeros, LLVM's minimum and maximum give either. This gives the same each time, in the
/// instructions that x86 would use anyway.
void settle_extremum(IntrinsicInst& call) {
  using namespace PatternMatch;
  Value* left = call.getArgOperand(0);
  Value* right = call.getArgOperand(1);
  if (isa<Constant>(left)) std::swap(left, right);
  if (match(right, m_FiniteNonZero())) return;
  IRBuilder<> builder(&call);
  Value* beats = call.getIntrinsicID() == Intrinsic::minnum ? builder.CreateFCmpOLT(left, right)
                                                            : builder.CreateFCmpOGT(left, right);
  Value* best = builder.CreateSelect(beats, left, right);
  replace(call, builder.CreateSelect(builder.CreateFCmpUNO(right, right), left, best));
}

} // namespace

void settle_arithmetic(Kernel& kernel) {
  Function& function = *kernel.function;
  const bool is_relaxed = has_relaxed_maths(function);
  settle_fusion(function,
                [&](const Type& type) { return kernel.simd.has_fma && !type.isHalfTy(); });
  if (is_relaxed) return;
  settle_nans(function, NanPayload::zeros);
  for (CastInst* cast : find_all<CastInst>(function))
    if (isa<FPToSIInst, FPToUIInst>(cast)) settle_conversion(*cast);
  for (IntrinsicInst* call : find_all<IntrinsicInst>(function))
    if (is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID()))
      settle_extremum(*call);
}

} // namespace specfold::codegen::cpu
