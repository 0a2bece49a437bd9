// For `div.rn.f32` and `sqrt.rn.f32`, the driver compiles a long routine for rare operands, which
// takes it as long as a whole small kernel. These are its own instructions for common operands,
// with shorter ways for the rest. The results are still correctly rounded.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

/// From here on, the remainder of a division or a square root does not underflow.
constexpr double smallest_safe = 0x1p-100;

Value* number(const Value* like, double value) {
  return llvm::ConstantFP::get(like->getType(), value);
}

Value* approximate(Builder& builder, intrinsic::ID id, Value* x) {
  return builder.CreateIntrinsic(x->getType(), id, {x});
}

/// One step of Newton's method on `quotient`, with `inverse` close to `1 / divisor`.
Value* refine(Builder& builder, Value* quotient, Value* dividend, Value* divisor, Value* inverse) {
  Value* remainder = builder.CreateFMA(builder.CreateFNeg(divisor), quotient, dividend);
  return builder.CreateFMA(remainder, inverse, quotient);
}

/// Correctly rounded; zero or NaN unless both it and `x` are normal.
Value* reciprocal(Builder& builder, Value* x) {
  if (const llvm::APFloat* known = nullptr; match(x, m_APFloat(known)) && known->isNormal()) {
    const llvm::APFloat inverse = llvm::APFloat(1.0F) / *known;
    if (inverse.isNormal()) return llvm::ConstantFP::get(x->getType(), inverse);
  }
  Value* guess = approximate(builder, intrinsic::nvvm_rcp_approx_ftz_f, x);
  return refine(builder, guess, number(x, 1), x, guess);
}

/// Nothing underflows or overflows here, and a quotient of floats either lies on a rounding
/// boundary, and comes out exact, or lies further from one than the error reaches.
Value* divide_in_double(Builder& builder, Value* narrow_dividend, Value* narrow_divisor) {
  Value* dividend = builder.CreateFPExt(narrow_dividend, builder.getDoubleTy());
  Value* divisor = builder.CreateFPExt(narrow_divisor, builder.getDoubleTy());
  Value* inverse = approximate(builder, intrinsic::nvvm_rcp_approx_ftz_d, divisor);
  Value* guess = builder.CreateFMul(dividend, inverse);
  Value* better = refine(builder, guess, dividend, divisor, inverse);
  Value* best = refine(builder, better, dividend, divisor, inverse);
  // With a zero or an infinity the guess is right, and refining spoils it.
  Value* ordinary = builder.CreateFCmpONE(best, number(best, 0));
  return builder.CreateFPTrunc(builder.CreateSelect(ordinary, best, guess), builder.getFloatTy());
}

/// Ends the builder's function, whose arguments are `operands`.
using RareCase = void (*)(Builder& builder, llvm::ArrayRef<Value*> operands);

Value* unless_rare(Builder& builder, Value* usual, Value* is_rare, llvm::StringRef name,
                   RareCase define, llvm::ArrayRef<Value*> operands) {
  llvm::Module& module = *builder.GetInsertBlock()->getModule();
  llvm::Function* routine = module.getFunction(name);
  if (routine == nullptr) {
    const llvm::SmallVector<llvm::Type*> types(operands.size(), usual->getType());
    Builder body(builder.getContext());
    routine = &start_routine(body, module, name, usual->getType(), types);
    define(body, llvm::SmallVector<Value*>(llvm::make_pointer_range(routine->args())));
  }
  return call_if_rare(builder, usual, is_rare, *routine, operands);
}

/// Also true of a NaN.
Value* is_below(Builder& builder, Value* x, double magnitude) {
  return builder.CreateFCmpULT(builder.CreateUnaryIntrinsic(intrinsic::fabs, x),
                               number(x, magnitude));
}

void rare_division(Builder& builder, llvm::ArrayRef<Value*> operands) {
  Value* dividend = operands[0];
  Value* divisor = operands[1];
  llvm::BasicBlock* zero = add_block(builder, "zero");
  llvm::BasicBlock* other = add_block(builder, "other");

  // Many GPUs are slow in double precision, and zero is a common dividend.
  Value* product = builder.CreateFMul(dividend, divisor);
  builder.CreateCondBr(builder.CreateAnd({builder.CreateFCmpOEQ(dividend, number(dividend, 0)),
                                          builder.CreateFCmpONE(divisor, number(divisor, 0)),
                                          builder.CreateFCmpOEQ(product, number(product, 0))}),
                       zero, other);
  Builder(zero).CreateRet(product);
  builder.SetInsertPoint(other);
  builder.CreateRet(divide_in_double(builder, dividend, divisor));
}

/// Given a correctly rounded reciprocal, one step gives a correctly rounded quotient.
Value* divide(Builder& builder, Value* dividend, Value* divisor) {
  Value* inverse = reciprocal(builder, divisor);
  Value* guess = builder.CreateFMul(dividend, inverse);
  Value* quotient = refine(builder, guess, dividend, divisor, inverse);
  Value* is_rare = builder.CreateOr(
      {is_below(builder, quotient, smallest_safe), is_below(builder, dividend, smallest_safe)});
  return unless_rare(builder, quotient, is_rare, "__specfold_divide", rare_division,
                     {dividend, divisor});
}

/// Correctly rounded, unless `x` is closer to zero than `smallest_safe` or is positive infinity.
Value* usual_root(Builder& builder, Value* x) {
  Value* inverse = approximate(builder, intrinsic::nvvm_rsqrt_approx_ftz_f, x);
  Value* guess = builder.CreateFMul(x, inverse);
  return refine(builder, guess, x, guess, builder.CreateFMul(inverse, number(x, 0.5)));
}

void rare_root(Builder& builder, llvm::ArrayRef<Value*> operands) {
  Value* x = operands[0];
  Value* scaled = usual_root(builder, builder.CreateFMul(x, number(x, 0x1p64)));
  Value* root = builder.CreateFMul(scaled, number(x, 0x1p-32));
  builder.CreateRet(
      builder.CreateSelect(builder.createIsFPClass(x, llvm::fcZero | llvm::fcPosInf), x, root));
}

/// A negative operand is not rare, since a root is often taken ahead of the test that guards it.
Value* square_root(Builder& builder, Value* x) {
  Value* root = usual_root(builder, x);
  Value* is_rare =
      builder.CreateOr({is_below(builder, x, smallest_safe),
                        builder.CreateFCmpOEQ(x, llvm::ConstantFP::getInfinity(x->getType()))});
  return unless_rare(builder, root, is_rare, "__specfold_root", rare_root, x);
}

/// The operands of a division, or that of a square root; none for any other instruction.
llvm::SmallVector<Value*, 2> operands_of(llvm::Instruction& instruction) {
  if (!instruction.getType()->getScalarType()->isFloatTy() ||
      !llvm::isa<llvm::FPMathOperator>(instruction) || instruction.hasApproxFunc())
    return {};
  Value* x = nullptr;
  Value* y = nullptr;
  if (match(&instruction, m_FDiv(m_Value(x), m_Value(y))) ||
      match(&instruction, m_Intrinsic<intrinsic::nvvm_div_rn_f>(m_Value(x), m_Value(y))))
    return {x, y};
  if (match(&instruction, m_Intrinsic<intrinsic::nvvm_rcp_rn_f>(m_Value(x))))
    return {number(x, 1), x};
  if (match(&instruction, m_Sqrt(m_Value(x))) ||
      match(&instruction, m_Intrinsic<intrinsic::nvvm_sqrt_rn_f>(m_Value(x))))
    return {x};
  return {};
}

/// Front ends take these operations for cheap, and turn the `if` around one into a select.
void restore_guard(llvm::Instruction& costly) {
  llvm::SmallVector<llvm::Instruction*, tuning::max_guarded> chain;
  llvm::Instruction* user = &costly;
  while (!llvm::isa<llvm::SelectInst>(user)) {
    if (!user->hasOneUse() || llvm::isa<llvm::PHINode>(user) || user->mayReadOrWriteMemory() ||
        chain.size() == tuning::max_guarded)
      return;
    chain.push_back(user);
    user = user->user_back();
    if (user->getParent() != costly.getParent()) return;
  }
  auto* select = llvm::cast<llvm::SelectInst>(user);
  Value* condition = select->getCondition();
  if (condition == chain.back() || condition->getType()->isVectorTy()) return;

  Builder builder(select);
  const bool on_true = select->getTrueValue() == chain.back();
  condition = builder.CreateFreeze(on_true ? condition : builder.CreateNot(condition));
  llvm::BasicBlock* head = select->getParent();
  llvm::Instruction* rejoin = llvm::SplitBlockAndInsertIfThen(condition, select, false);
  for (llvm::Instruction* link : chain) link->moveBefore(rejoin->getIterator());
  llvm::PHINode* result = Builder(select).CreatePHI(select->getType(), 2);
  result->addIncoming(chain.back(), rejoin->getParent());
  result->addIncoming(on_true ? select->getFalseValue() : select->getTrueValue(), head);
  replace(*select, result);
}

Value* round_correctly(Builder& builder, llvm::ArrayRef<Value*> operands) {
  return operands.size() == 1 ? square_root(builder, operands[0])
                              : divide(builder, operands[0], operands[1]);
}

} // namespace

void expand_division_or_root(llvm::Instruction& instruction, Expansion compute) {
  Builder builder(&instruction);
  const llvm::SmallVector<Value*, 2> operands = operands_of(instruction);
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(instruction.getType());
  if (vector == nullptr) return replace(instruction, compute(builder, operands));

  Value* result = llvm::PoisonValue::get(vector);
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    llvm::SmallVector<Value*, 2> elements;
    for (Value* operand : operands) elements.push_back(builder.CreateExtractElement(operand, lane));
    result = builder.CreateInsertElement(result, compute(builder, elements), lane);
  }
  replace(instruction, result);
}

llvm::SmallVector<llvm::Instruction*> divisions_and_roots(llvm::Function& kernel) {
  llvm::SmallVector<llvm::Instruction*> found;
  for (llvm::Instruction& instruction : llvm::instructions(kernel))
    if (!operands_of(instruction).empty()) found.push_back(&instruction);
  return found;
}

void expand_divisions_and_roots(llvm::Function& kernel) {
  const llvm::SmallVector<llvm::Instruction*> found = divisions_and_roots(kernel);
  // From the end, so that the split for one copy does not part the next from its select.
  for (llvm::Instruction* instruction : llvm::reverse(found)) restore_guard(*instruction);
  for (llvm::Instruction* instruction : found)
    expand_division_or_root(*instruction, round_correctly);
}

} // namespace specfold::codegen::nvptx
