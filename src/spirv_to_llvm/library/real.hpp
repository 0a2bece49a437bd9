#pragma once

// Formulas on scalar floats, written with operators and emitted as they are evaluated.

#include "spirv_to_llvm/families.hpp"

#include <cmath>

namespace specfold::spirv_to_llvm {

struct Condition {
  Builder* builder;
  Value* value;

  Condition operator!() const { return {builder, builder->CreateNot(value)}; }
  Condition operator&(Condition other) const {
    return {builder, builder->CreateAnd(value, other.value)};
  }
  Condition operator|(Condition other) const {
    return {builder, builder->CreateOr(value, other.value)};
  }
};

/// A value, or a number that takes the type of the value that it meets.
class Real {
public:
  Real(Builder& builder, Value* value) : builder_(&builder), value_(value) {}
  Real(double number) : number_(number) {}

  Builder& builder() const { return *builder_; }
  Value* value() const { return value_; }
  bool is_double() const { return value_->getType()->isDoubleTy(); }
  Real with(Value* value) const { return {*builder_, value}; }
  /// This as a value of the type of `other`.
  Real like(Real other) const { return value_ ? *this : other.with(real(other.value_, number_)); }

  Real operator-() const { return with(builder_->CreateFNeg(value_)); }
  friend Real operator+(Real x, Real y) { return apply(llvm::Instruction::FAdd, x, y); }
  friend Real operator-(Real x, Real y) { return apply(llvm::Instruction::FSub, x, y); }
  friend Real operator*(Real x, Real y) { return apply(llvm::Instruction::FMul, x, y); }
  friend Real operator/(Real x, Real y) { return apply(llvm::Instruction::FDiv, x, y); }
  friend Condition operator<(Real x, Real y) { return compare(llvm::CmpInst::FCMP_OLT, x, y); }
  friend Condition operator>(Real x, Real y) { return compare(llvm::CmpInst::FCMP_OGT, x, y); }
  friend Condition operator==(Real x, Real y) { return compare(llvm::CmpInst::FCMP_OEQ, x, y); }

  friend Real choose(Condition condition, Real x, Real y) {
    return x.like(y).with(
        condition.builder->CreateSelect(condition.value, x.like(y).value_, y.like(x).value_));
  }

private:
  static Real apply(llvm::Instruction::BinaryOps opcode, Real x, Real y) {
    x = x.like(y);
    return x.with(x.builder_->CreateBinOp(opcode, x.value_, y.like(x).value_));
  }
  static Condition compare(llvm::CmpInst::Predicate predicate, Real x, Real y) {
    x = x.like(y);
    return {x.builder_, x.builder_->CreateFCmp(predicate, x.value_, y.like(x).value_)};
  }

  Builder* builder_ = nullptr;
  Value* value_ = nullptr;
  double number_ = 0;
};

/// A function that the code generator supplies.
inline Real math(llvm::StringRef name, Real x) {
  return x.with(math(x.builder(), name, x.value()));
}
inline Real math(llvm::StringRef name, Real x, Real y) {
  return x.with(math(x.builder(), name, {x.value(), y.value()}));
}

inline Real abs(Real x) { return x.with(magnitude(x.builder(), x.value())); }
inline Real sqrt(Real x) {
  return x.with(x.builder().CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x.value()));
}
inline Real copysign(Real size, Real sign) {
  return sign.with(sign.builder().CreateCopySign(size.like(sign).value(), sign.value()));
}
inline Real fmax(Real x, Real y) { return x.with(x.builder().CreateMaxNum(x.value(), y.value())); }
inline Real fmin(Real x, Real y) { return x.with(x.builder().CreateMinNum(x.value(), y.value())); }
inline Real fma(Real x, Real y, Real z) {
  return x.with(x.builder().CreateFMA(x.value(), y.like(x).value(), z.like(x).value()));
}
inline Real ldexp(Real x, Value* exponent) {
  return x.with(scale_by_power_of_two(x.builder(), x.value(), exponent));
}

inline Condition is_nan(Real x) {
  return {&x.builder(), x.builder().CreateFCmpUNO(x.value(), x.value())};
}
inline Condition is_infinite(Real x) { return abs(x) == HUGE_VAL; }
inline Condition is_finite(Real x) { return abs(x) < HUGE_VAL; }

/// An argument that must be a scalar float or double, and of `type` if that is given.
inline Real real_argument(const Operation& op, std::size_t index, Type* type = nullptr) {
  Value* value = type != nullptr ? op.value(index, type) : op.value(index);
  op.require(value->getType()->isFloatTy() || value->getType()->isDoubleTy(),
             "its argument must be a float or a double");
  return {op.builder, value};
}

} // namespace specfold::spirv_to_llvm
