#include "codegen/cpu/maths/lanes.hpp"

#include "codegen/cpu/control_flow.hpp"

#include <llvm/Analysis/VectorUtils.h>

namespace specfold::codegen::cpu::maths {

using namespace llvm;

Operand::Operand(Lanes lanes) : value_(lanes.value()) {}

Value* Operand::as(Type* type) const {
  if (value_ != nullptr) return value_;
  if (type->isFPOrFPVectorTy()) return ConstantFP::get(type, number_);
  return ConstantInt::getSigned(type, static_cast<std::int64_t>(number_), /*ImplicitTrunc=*/true);
}

unsigned Lanes::count() const {
  const auto* vector = dyn_cast<FixedVectorType>(type());
  return vector != nullptr ? vector->getNumElements() : 1;
}

Lanes Lanes::apply(Instruction::BinaryOps operation, Operand other) const {
  return with(builder().CreateBinOp(operation, value_, other.as(type())));
}

Lanes Lanes::compare(CmpInst::Predicate predicate, Operand other) const {
  return with(builder().CreateCmp(predicate, value_, other.as(type())));
}

Lanes Lanes::bits() const {
  Type* integer = builder().getIntNTy(type()->getScalarSizeInBits());
  return with(builder().CreateBitCast(value_, type()->getWithNewType(integer)));
}

Lanes Lanes::from_bits(Lanes bits) const {
  return with(builder().CreateBitCast(bits.value(), type()));
}

Lanes Lanes::operator!() const { return with(builder().CreateNot(value_)); }
Lanes Lanes::operator-() const { return with(builder().CreateFNeg(value_)); }

Lanes Lanes::operator+(Operand other) const {
  return apply(is_integer() ? Instruction::Add : Instruction::FAdd, other);
}

Lanes Lanes::operator-(Operand other) const {
  return apply(is_integer() ? Instruction::Sub : Instruction::FSub, other);
}

Lanes Lanes::operator*(Operand other) const { return apply(Instruction::FMul, other); }
Lanes Lanes::operator/(Operand other) const { return apply(Instruction::FDiv, other); }
Lanes Lanes::operator&(Operand other) const { return apply(Instruction::And, other); }
Lanes Lanes::operator|(Operand other) const { return apply(Instruction::Or, other); }
Lanes Lanes::operator^(Operand other) const { return apply(Instruction::Xor, other); }
Lanes Lanes::operator<<(Operand other) const { return apply(Instruction::Shl, other); }
Lanes Lanes::operator>>(Operand other) const { return apply(Instruction::LShr, other); }

Lanes Lanes::operator<(Operand other) const {
  return compare(is_integer() ? CmpInst::ICMP_SLT : CmpInst::FCMP_OLT, other);
}

Lanes Lanes::operator>(Operand other) const {
  return compare(is_integer() ? CmpInst::ICMP_SGT : CmpInst::FCMP_OGT, other);
}

Lanes Lanes::equals(Operand other) const {
  return compare(is_integer() ? CmpInst::ICMP_EQ : CmpInst::FCMP_OEQ, other);
}

Lanes abs(Lanes x) { return x.with(x.builder().CreateUnaryIntrinsic(Intrinsic::fabs, x.value())); }
Lanes sqrt(Lanes x) { return x.with(x.builder().CreateUnaryIntrinsic(Intrinsic::sqrt, x.value())); }
Lanes rint(Lanes x) { return x.with(x.builder().CreateUnaryIntrinsic(Intrinsic::rint, x.value())); }

Lanes copysign(Lanes magnitude, Lanes sign) {
  return sign.with(sign.builder().CreateCopySign(magnitude.value(), sign.value()));
}

Lanes fma(Lanes x, Operand factor, Operand addend) {
  return x.with(x.builder().CreateFMA(x.value(), factor.as(x.type()), addend.as(x.type())));
}

Lanes polynomial(Lanes x, ArrayRef<double> coefficients) {
  Lanes sum = x.constant(coefficients.back());
  for (const double coefficient : reverse(coefficients.drop_back())) sum = fma(sum, x, coefficient);
  return sum;
}

Lanes at_most(Lanes x, double limit) { return select(x > limit, x.constant(limit), x); }
Lanes at_least(Lanes x, double limit) { return select(x < limit, x.constant(limit), x); }

Lanes select(Lanes condition, Lanes chosen, Operand otherwise) {
  return chosen.with(chosen.builder().CreateSelect(condition.value(), chosen.value(),
                                                   otherwise.as(chosen.type())));
}

Lanes patch(Lanes usual, Lanes is_rare, function_ref<Lanes()> rare) {
  IRBuilderBase& builder = usual.builder();
  Value* mask = builder.CreateBitCast(is_rare.value(), builder.getIntNTy(is_rare.count()));
  const Values merged = if_likely(
      builder, builder.CreateIsNull(mask), [&] { return Values{usual.value()}; },
      [&] { return Values{select(is_rare, rare(), usual).value()}; });
  return usual.with(merged.front());
}

Lanes by_registers(ArrayRef<Lanes> arguments, function_ref<Value*(ArrayRef<Value*>)> compute) {
  const Lanes first = arguments.front();
  IRBuilderBase& builder = first.builder();
  const unsigned count = first.count();
  const unsigned width = first.simd().bits / first.type()->getScalarSizeInBits();
  const bool is_scalar = !first.type()->isVectorTy();

  Values results;
  for (unsigned start = 0; start < count; start += width) {
    SmallVector<int, 16> lanes;
    for (unsigned lane = start; lane < start + width; ++lane)
      lanes.push_back(static_cast<int>(lane % count));
    Values parts;
    for (const Lanes argument : arguments)
      parts.push_back(is_scalar ? builder.CreateVectorSplat(width, argument.value())
                                : builder.CreateShuffleVector(argument.value(), lanes));
    results.push_back(compute(parts));
  }

  if (is_scalar) return first.with(builder.CreateExtractElement(results.front(), uint64_t{0}));
  if (count > width) return first.with(concatenateVectors(builder, results));
  return first.with(
      builder.CreateShuffleVector(results.front(), createSequentialMask(0, count, 0)));
}

} // namespace specfold::codegen::cpu::maths
