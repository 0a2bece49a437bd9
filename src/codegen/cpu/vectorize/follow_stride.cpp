#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_disjoint_or(const Instruction& instruction) {
  const auto* disjoint = dyn_cast<PossiblyDisjointInst>(&instruction);
  return disjoint != nullptr && disjoint->isDisjoint();
}

bool extends_condition(const Instruction& instruction) {
  return isa<SExtInst, ZExtInst>(instruction) &&
         instruction.getOperand(0)->getType()->isIntegerTy(1);
}

/// A product whose stride is right only if its uniform factor is 1.
bool guesses_factor(const Lanes& lanes, const Instruction& instruction) {
  return instruction.getOpcode() == Instruction::Mul && lanes.strides.of(&instruction)->step != 0 &&
         !isa<Constant>(instruction.getOperand(1));
}

/// Whether the result follows its stride whenever the operands follow theirs.
bool preserves_strides(const Lanes& lanes, const Instruction& instruction) {
  using namespace PatternMatch;
  switch (instruction.getOpcode()) {
  case Instruction::Add:
  case Instruction::Sub:
  case Instruction::Shl:
  case Instruction::Trunc:
  case Instruction::Freeze:
  case Instruction::AddrSpaceCast:
  case Instruction::GetElementPtr: return true;
  case Instruction::Mul: return !guesses_factor(lanes, instruction);
  case Instruction::Xor: return match(&instruction, m_Not(m_Value()));
  case Instruction::Select: return !lanes.varies(instruction.getOperand(0));
  default: return is_disjoint_or(instruction);
  }
}

// Lane 0 may be idle, so what the instruction's flags promise need not hold for it.
Value* compute_first(Lanes& lanes, Instruction& instruction) {
  IRBuilder<>& builder = lanes.builder;
  const auto operand = [&](unsigned index) { return lanes.first(instruction.getOperand(index)); };
  if (index_of(&instruction)) return builder.getInt32(0);
  if (is_disjoint_or(instruction)) return builder.CreateAdd(operand(0), operand(1));
  if (isa<ZExtInst>(instruction) && lanes.strides.is_safe_extension(instruction))
    return builder.CreateSExt(operand(0), instruction.getType());

  Instruction* copy = instruction.clone();
  for (Use& use : copy->operands()) use = lanes.first(use);
  copy->dropPoisonGeneratingAnnotations();
  copy->dropUBImplyingAttrsAndMetadata();
  return builder.Insert(copy, instruction.getName());
}

/// How far the last lane of `value` is from the first.
Constant* span_of(const Lanes& lanes, const Value* value, Type* type) {
  const std::int64_t span = lanes.strides.of(value)->step * (lanes.width() - 1);
  return ConstantInt::get(type, APInt(64, span).trunc(type->getIntegerBitWidth()));
}

Value* does_not_wrap(Lanes& lanes, Value* value, bool is_signed) {
  IRBuilder<>& builder = lanes.builder;
  const std::int64_t span = lanes.strides.of(value)->step * (lanes.width() - 1);
  if (!isIntN(value->getType()->getIntegerBitWidth(), span)) return builder.getFalse();
  Value* first = lanes.first(value);
  Value* last = builder.CreateAdd(first, span_of(lanes, value, value->getType()));
  if (span < 0) std::swap(first, last);
  return builder.CreateICmp(is_signed ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE, first, last);
}

Value* has_one_quotient(Lanes& lanes, Instruction& division) {
  IRBuilder<>& builder = lanes.builder;
  Value* dividend = division.getOperand(0);
  Value* first = lanes.first(dividend);
  Value* divisor = lanes.first(division.getOperand(1));
  const bool is_signed =
      division.getOpcode() == Instruction::SDiv || division.getOpcode() == Instruction::SRem;
  Value* remainder =
      builder.CreateBinOp(is_signed ? Instruction::SRem : Instruction::URem, first, divisor);
  Value* fits = builder.CreateICmpULT(span_of(lanes, dividend, division.getType()),
                                      builder.CreateSub(divisor, remainder));
  fits = builder.CreateAnd(fits, does_not_wrap(lanes, dividend, is_signed));
  if (!is_signed) return fits;
  return builder.CreateAnd(fits, builder.CreateIsNotNeg(builder.CreateOr(first, divisor)));
}

/// A test on scalars, which leaves the vector form unused where the stride is followed.
Value* test_scalars(Lanes& lanes, Instruction& instruction) {
  if (preserves_strides(lanes, instruction)) return lanes.builder.getTrue();
  if (guesses_factor(lanes, instruction)) {
    Value* factor = instruction.getOperand(lanes.varies(instruction.getOperand(0)) ? 1 : 0);
    return lanes.builder.CreateICmpEQ(factor, ConstantInt::get(factor->getType(), 1));
  }
  if (instruction.isIntDivRem()) return has_one_quotient(lanes, instruction);
  if (!isa<SExtInst, ZExtInst>(instruction) || extends_condition(instruction)) return nullptr;
  const bool is_signed = isa<SExtInst>(instruction) || lanes.strides.is_safe_extension(instruction);
  return does_not_wrap(lanes, instruction.getOperand(0), is_signed);
}

/// Any value will do, since the lanes are compared with it. A clamp goes by its strided
/// operand, which still serves the other lanes where an idle lane 0 is clamped.
Value* guess_first(Lanes& lanes, Instruction& instruction, Value* vector) {
  if (isa<MinMaxIntrinsic>(instruction)) {
    const bool left_moves = lanes.strides.of(instruction.getOperand(0))->step != 0;
    return lanes.builder.CreateFreeze(lanes.first(instruction.getOperand(left_moves ? 0 : 1)));
  }
  if (!isa<SelectInst, PHINode, LoadInst>(instruction) && !extends_condition(instruction))
    return compute_first(lanes, instruction);
  return lanes.builder.CreateExtractElement(vector, std::uint64_t{0});
}

} // namespace

Widened follow_stride(Lanes& lanes, Instruction& instruction, Values leaves) {
  IRBuilder<>& builder = lanes.builder;
  const Stride stride = *lanes.strides.of(&instruction);
  if (stride.is_exact()) return {.first = compute_first(lanes, instruction)};

  if (Value* follows = test_scalars(lanes, instruction)) {
    for (Value* operand : instruction.operands())
      follows = builder.CreateAnd(lanes.follows_stride(operand), follows);
    return {compute_first(lanes, instruction), follows, std::move(leaves)};
  }

  Value* vector = builder.CreateFreeze(leaves.front());
  Value* first = guess_first(lanes, instruction, vector);
  Value* follows = all_lanes(builder, builder.CreateICmpEQ(vector, lanes.ramp(first, stride.step)));
  return {first, follows, std::move(leaves)};
}

} // namespace specfold::codegen::cpu
