#include "frontend/opencl_c/long_long.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {
namespace {

using llvm::Value;
using WideBuilder = llvm::IRBuilder<>;

bool is_wide(const Value* value) {
  return value->getType()->isIntegerTy() && value->getType()->getIntegerBitWidth() > 64;
}

Value* low_half(WideBuilder& b, Value* wide) { return b.CreateTrunc(wide, b.getInt64Ty()); }
Value* high_half(WideBuilder& b, Value* wide) { return low_half(b, b.CreateLShr(wide, 64)); }
Value* widened(WideBuilder& b, Value* value) { return b.CreateZExt(value, b.getInt128Ty()); }

Value* negated_if(WideBuilder& b, Value* condition, Value* value) {
  return b.CreateSelect(condition, b.CreateNeg(value), value);
}

/// By 32 bits at a time, for a divisor that fits in as many.
Value* short_division(WideBuilder& b, Value* dividend, Value* divisor) {
  Value* quotient = b.getIntN(128, 0);
  Value* rest = b.getInt64(0);
  for (int shift = 96; shift >= 0; shift -= 32) {
    Value* digit = b.CreateAnd(low_half(b, b.CreateLShr(dividend, shift)), 0xFFFFFFFF);
    rest = b.CreateOr(b.CreateShl(rest, 32), digit);
    Value* part = b.CreateUDiv(rest, divisor);
    rest = b.CreateSub(rest, b.CreateMul(part, divisor));
    quotient = b.CreateOr(b.CreateShl(quotient, 32), widened(b, part));
  }
  return quotient;
}

/// By one bit at a time. The dividend's bits leave a register at the top as the quotient's enter.
Value* long_division(WideBuilder& b, Value* dividend, Value* divisor) {
  llvm::BasicBlock* before = b.GetInsertBlock();
  auto* loop = llvm::BasicBlock::Create(b.getContext(), "", before->getParent());
  auto* after = llvm::BasicBlock::Create(b.getContext(), "", before->getParent());
  b.CreateBr(loop);
  b.SetInsertPoint(loop);
  const auto variable = [&](Value* initial) {
    llvm::PHINode* phi = b.CreatePHI(initial->getType(), 2);
    phi->addIncoming(initial, before);
    return phi;
  };
  llvm::PHINode* step = variable(b.getInt32(1));
  llvm::PHINode* bits = variable(dividend);
  llvm::PHINode* rest = variable(b.getIntN(128, 0));
  Value* doubled = b.CreateOr(b.CreateShl(rest, 1), b.CreateLShr(bits, 127));
  Value* fits = b.CreateICmpUGE(doubled, divisor);
  Value* next_bits = b.CreateOr(b.CreateShl(bits, 1), widened(b, fits));
  rest->addIncoming(b.CreateSelect(fits, b.CreateSub(doubled, divisor), doubled), loop);
  bits->addIncoming(next_bits, loop);
  step->addIncoming(b.CreateAdd(step, b.getInt32(1)), loop);
  b.CreateCondBr(b.CreateICmpULT(step, b.getInt32(128)), loop, after);
  b.SetInsertPoint(after);
  return next_bits;
}

llvm::Function* unsigned_division(llvm::Module& module) {
  constexpr llvm::StringLiteral name = "specfold.divide128";
  if (llvm::Function* known = module.getFunction(name)) return known;
  WideBuilder b(module.getContext());
  llvm::Type* type = b.getInt128Ty();
  auto* function = llvm::Function::Create(llvm::FunctionType::get(type, {type, type}, false),
                                          llvm::GlobalValue::InternalLinkage, name, module);
  Value* dividend = function->getArg(0);
  Value* divisor = function->getArg(1);
  const auto block = [&] { return llvm::BasicBlock::Create(b.getContext(), "", function); };
  const auto return_if = [&](Value* condition, llvm::function_ref<Value*()> result) {
    llvm::BasicBlock* taken = block();
    llvm::BasicBlock* otherwise = block();
    b.CreateCondBr(condition, taken, otherwise);
    b.SetInsertPoint(taken);
    b.CreateRet(result());
    b.SetInsertPoint(otherwise);
  };
  b.SetInsertPoint(block());
  Value* low_divisor = low_half(b, divisor);
  return_if(b.CreateIsNull(high_half(b, b.CreateOr(dividend, divisor))),
            [&] { return widened(b, b.CreateUDiv(low_half(b, dividend), low_divisor)); });
  return_if(b.CreateIsNull(b.CreateLShr(divisor, 32)),
            [&] { return short_division(b, dividend, low_divisor); });
  b.CreateRet(long_division(b, dividend, divisor));
  return function;
}

Value* expand_division(WideBuilder& b, llvm::Instruction& division) {
  const unsigned opcode = division.getOpcode();
  const bool is_signed = opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::SRem;
  Value* dividend = b.CreateIntCast(division.getOperand(0), b.getInt128Ty(), is_signed);
  Value* divisor = b.CreateIntCast(division.getOperand(1), b.getInt128Ty(), is_signed);
  const auto magnitude = [&](Value* value) {
    return is_signed ? negated_if(b, b.CreateIsNeg(value), value) : value;
  };
  Value* result = b.CreateCall(unsigned_division(*division.getModule()),
                               {magnitude(dividend), magnitude(divisor)});
  if (is_signed) result = negated_if(b, b.CreateIsNeg(b.CreateXor(dividend, divisor)), result);
  if (opcode == llvm::Instruction::URem || opcode == llvm::Instruction::SRem)
    result = b.CreateSub(dividend, b.CreateMul(result, divisor));
  return b.CreateTrunc(result, division.getType());
}

/// Converts the top 64 bits, whose last says if any below is set, so that it rounds once.
Value* wide_to_float(WideBuilder& b, Value* value, llvm::Type* type, bool is_signed) {
  value = b.CreateIntCast(value, b.getInt128Ty(), is_signed);
  Value* is_negative = is_signed ? b.CreateIsNeg(value) : b.getFalse();
  value = negated_if(b, is_negative, value);
  Value* shift =
      b.CreateSub(b.getInt64(64), b.CreateBinaryIntrinsic(llvm::Intrinsic::ctlz,
                                                          high_half(b, value), b.getFalse()));
  Value* top = b.CreateLShr(value, widened(b, shift));
  Value* is_inexact = b.CreateICmpNE(b.CreateShl(top, widened(b, shift)), value);
  Value* result =
      b.CreateUIToFP(b.CreateOr(low_half(b, top), b.CreateZExt(is_inexact, b.getInt64Ty())), type);
  Value* half_shift = b.CreateLShr(shift, 1); // 2^64 does not fit.
  for (Value* power : {half_shift, b.CreateSub(shift, half_shift)})
    result = b.CreateFMul(result, b.CreateUIToFP(b.CreateShl(b.getInt64(1), power), type));
  return b.CreateSelect(is_negative, b.CreateFNeg(result), result);
}

/// Each step is exact.
Value* float_to_wide(WideBuilder& b, Value* value, llvm::Type* type) {
  if (value->getType()->isHalfTy()) value = b.CreateFPExt(value, b.getFloatTy());
  const auto real = [&](double number) { return llvm::ConstantFP::get(value->getType(), number); };
  Value* size = b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, value);
  Value* high = b.CreateFPToUI(b.CreateFMul(size, real(0x1p-64)), b.getInt64Ty());
  Value* rest =
      b.CreateFSub(size, b.CreateFMul(b.CreateUIToFP(high, value->getType()), real(0x1p64)));
  Value* whole = b.CreateOr(b.CreateShl(widened(b, high), 64),
                            widened(b, b.CreateFPToUI(rest, b.getInt64Ty())));
  return b.CreateTrunc(negated_if(b, b.CreateFCmpOLT(value, real(0)), whole), type);
}

/// Switches on the number of the case that matches.
void narrow_switch(WideBuilder& b, llvm::SwitchInst& choice) {
  Value* number = b.getInt32(0);
  for (const auto& option : choice.cases()) {
    llvm::ConstantInt* own = b.getInt32(option.getCaseIndex() + 1);
    number =
        b.CreateSelect(b.CreateICmpEQ(choice.getCondition(), option.getCaseValue()), own, number);
    option.setValue(own);
  }
  choice.setCondition(number);
}

Value* count_wide_bits(WideBuilder& b, llvm::IntrinsicInst& call) {
  const llvm::Intrinsic::ID id = call.getIntrinsicID();
  Value* first = low_half(b, call.getArgOperand(0));
  Value* second = high_half(b, call.getArgOperand(0));
  if (id == llvm::Intrinsic::ctlz) std::swap(first, second);
  const auto count = [&](Value* half) -> Value* {
    return id == llvm::Intrinsic::ctpop ? b.CreateUnaryIntrinsic(id, half)
                                        : b.CreateBinaryIntrinsic(id, half, b.getFalse());
  };
  Value* goes_on = id == llvm::Intrinsic::ctpop ? b.getTrue() : b.CreateIsNull(first);
  Value* more = b.CreateSelect(goes_on, count(second), b.getInt64(0));
  return widened(b, b.CreateAdd(count(first), more));
}

/// Those that the optimizer makes of plain operators. Null for any other.
Value* expand_wide_intrinsic(WideBuilder& b, llvm::IntrinsicInst& call) {
  Value* x = call.getArgOperand(0);
  Value* y = call.arg_size() > 1 ? call.getArgOperand(1) : nullptr;
  if (const auto* choice = llvm::dyn_cast<llvm::MinMaxIntrinsic>(&call))
    return b.CreateSelect(b.CreateICmp(choice->getPredicate(), x, y), x, y);
  switch (const llvm::Intrinsic::ID id = call.getIntrinsicID()) {
  case llvm::Intrinsic::abs: return negated_if(b, b.CreateIsNeg(x), x);
  case llvm::Intrinsic::usub_sat:
    return b.CreateSub(x, b.CreateSelect(b.CreateICmpULT(x, y), x, y));
  case llvm::Intrinsic::uadd_sat: {
    Value* sum = b.CreateAdd(x, y);
    return b.CreateOr(sum, b.CreateSExt(b.CreateICmpULT(sum, x), x->getType()));
  }
  case llvm::Intrinsic::fshl:
  case llvm::Intrinsic::fshr: {
    Value* amount = b.CreateAnd(call.getArgOperand(2), 127);
    Value* rest = b.CreateXor(amount, 127);
    if (id == llvm::Intrinsic::fshl)
      return b.CreateOr(b.CreateShl(x, amount), b.CreateLShr(b.CreateLShr(y, 1), rest));
    return b.CreateOr(b.CreateShl(b.CreateShl(x, 1), rest), b.CreateLShr(y, amount));
  }
  case llvm::Intrinsic::ctpop:
  case llvm::Intrinsic::ctlz:
  case llvm::Intrinsic::cttz: return count_wide_bits(b, call);
  default: return nullptr;
  }
}

/// Null for an instruction that stays.
Value* expand_wide(WideBuilder& b, llvm::Instruction& instruction) {
  if (instruction.isIntDivRem() && is_wide(&instruction)) return expand_division(b, instruction);
  if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) && is_wide(&instruction))
    return float_to_wide(b, instruction.getOperand(0), instruction.getType());
  if (llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(instruction) &&
      is_wide(instruction.getOperand(0)))
    return wide_to_float(b, instruction.getOperand(0), instruction.getType(),
                         llvm::isa<llvm::SIToFPInst>(instruction));
  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
      call != nullptr && call->getType()->isIntegerTy(128) && call->arg_size() != 0)
    return expand_wide_intrinsic(b, *call);
  if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(&instruction);
      choice != nullptr && is_wide(choice->getCondition()))
    narrow_switch(b, *choice);
  return nullptr;
}

} // namespace

void expand_long_long(llvm::Module& module) {
  WideBuilder b(module.getContext());
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction :
         llvm::make_early_inc_range(llvm::instructions(function))) {
      b.SetInsertPoint(&instruction);
      if (Value* expanded = expand_wide(b, instruction)) {
        instruction.replaceAllUsesWith(expanded);
        instruction.eraseFromParent();
      }
    }
}

} // namespace specfold::frontend
