// libdevice's sinf and cosf each bring their own copy of a long reduction for huge angles. Here the
// two share one short reduction, and all huge angles go to one routine.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/IR/PatternMatch.h>

#include <cmath>
#include <numbers>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

constexpr const char* sine_routine = "__specfold_sine_and_cosine";

/// Below this, three parts of a quarter turn reduce every float well enough.
constexpr double huge_angle = 0x1p16;
constexpr std::array quarter_turn{0x1.921fb4p0, 0x1.4442dp-24, 0x1.84698ap-48};
// Minimax fits in the square of an angle of at most 0.795, the highest power first.
constexpr std::array sine_terms{-0x1.9919fp-13, 0x1.1106c2p-7, -0x1.555544p-3};
constexpr std::array cosine_terms{0x1.99db9ap-16, -0x1.6c0c0ep-10, 0x1.55554ap-5, -0.5, 1.0};

/// The sine and the cosine, unless the angle is huge.
std::array<Value*, 2> usual_sine_and_cosine(Builder& builder, Value* angle) {
  llvm::Type* type = angle->getType();
  const auto real = [&](double value) { return llvm::ConstantFP::get(type, value); };
  // Adding this rounds to a whole number, which then lies in the lowest bits.
  Value* rounder = real(0x1.8p23);
  Value* rounded = builder.CreateFMA(angle, real(2 * std::numbers::inv_pi), rounder);
  Value* quarters = builder.CreateFSub(rounded, rounder);
  Value* rest = angle;
  for (const double part : quarter_turn) rest = builder.CreateFMA(quarters, real(-part), rest);

  Value* square = builder.CreateFMul(rest, rest);
  const auto polynomial = [&](llvm::ArrayRef<double> terms) {
    Value* sum = real(terms.front());
    for (const double term : terms.drop_front()) sum = builder.CreateFMA(sum, square, real(term));
    return sum;
  };
  Value* cube = builder.CreateFMA(square, rest, real(0)); // Never -0, so that sin(-0) is.
  Value* sine = builder.CreateFMA(polynomial(sine_terms), cube, rest);
  Value* cosine = polynomial(cosine_terms);

  Value* quadrant = builder.CreateBitCast(rounded, builder.getInt32Ty());
  Value* is_odd = builder.CreateIsNotNull(builder.CreateAnd(quadrant, 1));
  Value* sign = builder.CreateAnd(builder.CreateShl(quadrant, 30), 1U << 31);
  const auto turned = [&](Value* odd, Value* even) {
    Value* bits = builder.CreateBitCast(builder.CreateSelect(is_odd, odd, even), sign->getType());
    return builder.CreateBitCast(builder.CreateXor(bits, sign), type);
  };
  return {turned(cosine, sine), turned(builder.CreateFNeg(sine), cosine)};
}

/// What the magnitude of `value` is at most, but for rounding. Angles are often made from IDs.
double largest_magnitude(const Value* value, const llvm::DataLayout& layout, unsigned depth = 0) {
  if (const llvm::APFloat* known = nullptr; match(value, m_APFloat(known)))
    return std::abs(known->convertToDouble());
  const auto* operation = llvm::dyn_cast<llvm::Instruction>(value);
  // A half would overflow below a huge angle.
  if (operation == nullptr || depth == tuning::max_sign_depth || value->getType()->isHalfTy())
    return HUGE_VAL;
  const auto of = [&](unsigned index) {
    const double bound = largest_magnitude(operation->getOperand(index), layout, depth + 1);
    return bound < 0x1p100 ? bound : HUGE_VAL; // So that nothing overflows on the way.
  };
  if (match(value, m_Intrinsic<llvm::Intrinsic::fma>())) return (of(0) * of(1)) + of(2);
  switch (operation->getOpcode()) {
  case llvm::Instruction::FNeg:
  case llvm::Instruction::FPExt:
  case llvm::Instruction::FPTrunc: return of(0);
  case llvm::Instruction::FAdd:
  case llvm::Instruction::FSub: return of(0) + of(1);
  case llvm::Instruction::FMul: return of(0) * of(1);
  case llvm::Instruction::SIToFP:
    return std::exp2(llvm::ComputeMaxSignificantBits(operation->getOperand(0), layout) - 1);
  case llvm::Instruction::UIToFP:
    return std::exp2(llvm::computeKnownBits(operation->getOperand(0), layout).countMaxActiveBits());
  default: return HUGE_VAL;
  }
}

/// For any angle.
llvm::Function& sine_and_cosine(llvm::Module& module) {
  if (llvm::Function* routine = module.getFunction(sine_routine)) return *routine;
  Builder builder(module.getContext());
  llvm::Type* real = builder.getFloatTy();
  llvm::Function& routine =
      start_routine(builder, module, sine_routine, llvm::StructType::get(real, real), real);
  Value* sine = builder.CreateAlloca(real);
  Value* cosine = builder.CreateAlloca(real);
  builder.CreateCall(module.getOrInsertFunction("__nv_sincosf", builder.getVoidTy(), real,
                                                builder.getPtrTy(), builder.getPtrTy()),
                     {routine.getArg(0), sine, cosine});
  std::array<Value*, 2> results{builder.CreateLoad(real, sine), builder.CreateLoad(real, cosine)};
  builder.CreateAggregateRet(results.data(), results.size());
  return routine;
}

} // namespace

Value* sine_or_cosine(Builder& builder, Value* angle, bool is_cosine) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  const unsigned index = is_cosine ? 1 : 0;
  if (largest_magnitude(angle, module.getDataLayout()) <= huge_angle / 2)
    return usual_sine_and_cosine(builder, angle)[index];
  return builder.CreateExtractValue(builder.CreateCall(&sine_and_cosine(module), angle), index);
}

llvm::SmallVector<llvm::CallInst*> sines(llvm::Function& kernel) {
  auto calls = find_all<llvm::CallInst>(kernel);
  const llvm::Function* routine = kernel.getParent()->getFunction(sine_routine);
  llvm::erase_if(calls, [&](auto* call) { return call->getCalledOperand() != routine; });
  return calls;
}

void expand_sines(llvm::Function& kernel) {
  for (llvm::CallInst* call : sines(kernel)) {
    Builder builder(call);
    Value* angle = call->getArgOperand(0);
    Value* usual = llvm::PoisonValue::get(call->getType());
    for (const auto [index, part] : llvm::enumerate(usual_sine_and_cosine(builder, angle)))
      usual = builder.CreateInsertValue(usual, part, index);
    Value* is_huge =
        builder.CreateFCmpOGE(builder.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, angle),
                              llvm::ConstantFP::get(angle->getType(), huge_angle));
    replace(*call, call_if_rare(builder, usual, is_huge, *call->getCalledFunction(), angle));
  }
}

} // namespace specfold::codegen::nvptx
