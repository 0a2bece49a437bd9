#include "frontend/opencl_c/open_values.hpp"

#include "llvm_host/undefined.hpp"
#include "llvm_to_spirv/ir.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::frontend {
namespace {

namespace pattern = llvm::PatternMatch;

/// Followed by the opcode and the type.
constexpr llvm::StringLiteral hidden_division = "specfold.division.";

/// `visit` may erase its instruction, and does not see those that it adds.
void for_each_instruction(llvm::Module& module,
                          llvm::function_ref<void(llvm::Instruction&)> visit) {
  for (llvm::Function& function : module)
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function)))
      visit(instruction);
}

void freeze_result(llvm::Instruction& instruction) {
  auto* frozen = new llvm::FreezeInst(&instruction, "", std::next(instruction.getIterator()));
  instruction.replaceAllUsesWith(frozen);
  frozen->setOperand(0, &instruction);
}

/// Promotion to a register would let an unset scalar be one value here and another there.
void zero_variable(llvm::AllocaInst& variable, llvm::Instruction& birth) {
  llvm::Type* type = variable.getAllocatedType();
  if (!type->isIntOrIntVectorTy() && !type->isFPOrFPVectorTy()) return;
  llvm::IRBuilder<>(birth.getNextNode())
      .CreateAlignedStore(llvm::Constant::getNullValue(type), &variable, variable.getAlign());
}

void define_intrinsic(llvm::IntrinsicInst& call) {
  switch (const llvm::Intrinsic::ID id = call.getIntrinsicID()) {
  case llvm::Intrinsic::fptosi_sat:
  case llvm::Intrinsic::fptoui_sat: {
    // A cast in the source: the saturating conversions of OpenCL C are library functions.
    auto* cast = llvm::CastInst::Create(
        id == llvm::Intrinsic::fptosi_sat ? llvm::Instruction::FPToSI : llvm::Instruction::FPToUI,
        call.getArgOperand(0), call.getType());
    llvm::ReplaceInstWithInst(&call, cast);
    return freeze_result(*cast);
  }
  case llvm::Intrinsic::abs:
  case llvm::Intrinsic::ctlz:
  case llvm::Intrinsic::cttz:
    return call.setArgOperand(1, llvm::ConstantInt::getFalse(call.getContext()));
  case llvm::Intrinsic::lifetime_start:
    if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(call.getArgOperand(0)))
      zero_variable(*variable, call);
    [[fallthrough]];
  case llvm::Intrinsic::lifetime_end: call.eraseFromParent(); return;
  default: return;
  }
}

bool may_miss_vector(const llvm::Instruction& access) {
  if (!llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(access)) return false;
  const auto* index =
      llvm::dyn_cast<llvm::ConstantInt>(access.getOperand(access.getNumOperands() - 1));
  const auto* vector = llvm::cast<llvm::FixedVectorType>(access.getOperand(0)->getType());
  return index == nullptr || index->uge(vector->getNumElements());
}

void define_instruction(llvm::Instruction& instruction) {
  for (llvm::Use& operand : instruction.operands())
    if (auto* constant = llvm::dyn_cast<llvm::Constant>(operand))
      operand = llvm_host::with_zeros_for_undefined(constant);

  if (auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction)) {
    define_intrinsic(*call);
  } else if (auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction)) {
    zero_variable(*variable, *variable);
  } else if (auto* shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    llvm::SmallVector<int, 16> mask(shuffle->getShuffleMask());
    llvm::replace(mask, llvm::PoisonMaskElem, 0);
    shuffle->setShuffleMask(mask);
  } else if (llvm::isa<llvm::FPToSIInst, llvm::FPToUIInst>(instruction) ||
             may_miss_vector(instruction)) {
    freeze_result(instruction);
  }
}

bool is_safe_divisor(unsigned opcode, llvm::Value* divisor) {
  const bool is_signed = opcode == llvm::Instruction::SDiv || opcode == llvm::Instruction::SRem;
  const auto is_safe = [&](const llvm::APInt& number) {
    return !number.isZero() && !(is_signed && number.isAllOnes());
  };
  return pattern::match(divisor, pattern::m_CheckedInt(is_safe));
}

template <class CallOrFunction> void drop_float_classes(CallOrFunction& holder) {
  holder.removeRetAttr(llvm::Attribute::NoFPClass);
  for (unsigned index = 0; index < holder.arg_size(); ++index)
    holder.removeParamAttr(index, llvm::Attribute::NoFPClass);
}

} // namespace

void define_open_values(llvm::Module& module) { for_each_instruction(module, define_instruction); }

void hide_divisions(llvm::Module& module) {
  for_each_instruction(module, [&](llvm::Instruction& division) {
    if (!division.isIntDivRem() || is_safe_divisor(division.getOpcode(), division.getOperand(1)))
      return;
    llvm::Type* type = division.getType();
    const std::string name = hidden_division.str() + std::to_string(division.getOpcode()) + '.' +
                             llvm_to_spirv::spelling(*type);
    auto* callee =
        llvm::cast<llvm::Function>(module.getOrInsertFunction(name, type, type, type).getCallee());
    callee->setDoesNotAccessMemory();
    callee->setDoesNotThrow();
    // Not speculatable: on another driver, a division moved out from under its guard may trap.
    callee->setWillReturn();
    llvm::ReplaceInstWithInst(&division, llvm::CallInst::Create(callee, {division.getOperand(0),
                                                                         division.getOperand(1)}));
  });
}

void restore_divisions(llvm::Module& module, Divisions which) {
  for (llvm::Function& callee : llvm::make_early_inc_range(module)) {
    llvm::StringRef name = callee.getName();
    unsigned opcode = 0;
    if (!name.consume_front(hidden_division) || name.consumeInteger(10, opcode)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(callee.users())) {
      auto* call = llvm::cast<llvm::CallInst>(user);
      if (which == Divisions::all || is_safe_divisor(opcode, call->getArgOperand(1)))
        llvm::ReplaceInstWithInst(
            call, llvm::BinaryOperator::Create(static_cast<llvm::Instruction::BinaryOps>(opcode),
                                               call->getArgOperand(0), call->getArgOperand(1)));
    }
    if (callee.use_empty()) callee.eraseFromParent();
  }
}

bool hide_finiteness(llvm::Module& module) {
  bool has_fast_math = false;
  for (llvm::Function& function : module) drop_float_classes(function);
  for_each_instruction(module, [&](llvm::Instruction& instruction) {
    if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) drop_float_classes(*call);
    if (!llvm::isa<llvm::FPMathOperator>(instruction)) return;
    has_fast_math |= instruction.isFast();
    instruction.setHasNoNaNs(false);
    instruction.setHasNoInfs(false);
  });
  return has_fast_math;
}

void restore_fast_math(llvm::Module& module) {
  for_each_instruction(module, [](llvm::Instruction& instruction) {
    if (!llvm::isa<llvm::FPMathOperator>(instruction)) return;
    llvm::FastMathFlags flags = instruction.getFastMathFlags();
    flags.setNoNaNs();
    flags.setNoInfs();
    if (flags.isFast()) instruction.setFast(true);
  });
}

} // namespace specfold::frontend
