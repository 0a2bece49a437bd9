#pragma once

// Arithmetic on a scalar or a vector, written with operators and emitted as it is evaluated. C++
// leaves the order of a call's operands open, which may reorder instructions but changes no value.

#include "codegen/cpu/simd.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu::maths {

struct Emitter {
  llvm::IRBuilderBase& builder;
  const Simd& simd;
};

class Lanes;

/// Lanes, or a number that takes the type of the lanes it meets.
class Operand {
public:
  Operand(Lanes lanes);
  Operand(double number) : number_(number) {}

  llvm::Value* as(llvm::Type* type) const;

private:
  llvm::Value* value_ = nullptr;
  double number_ = 0;
};

/// Floats, signed integers or booleans.
class Lanes {
public:
  Lanes(const Emitter& emitter, llvm::Value* value) : emitter_(&emitter), value_(value) {}

  llvm::IRBuilderBase& builder() const { return emitter_->builder; }
  const Simd& simd() const { return emitter_->simd; }
  llvm::Value* value() const { return value_; }
  llvm::Type* type() const { return value_->getType(); }
  bool is_double() const { return type()->getScalarType()->isDoubleTy(); }
  unsigned count() const;
  /// Whichever suits the type.
  template <class T> T by_type(T for_float, T for_double) const {
    return is_double() ? for_double : for_float;
  }
  int mantissa_bits() const { return by_type(23, 52); }
  int exponent_bias() const { return by_type(127, 1023); }

  Lanes with(llvm::Value* value) const { return {*emitter_, value}; }
  Lanes constant(double number) const { return with(Operand(number).as(type())); }

  /// A float's bits as an integer, and the other way round.
  Lanes bits() const;
  Lanes from_bits(Lanes bits) const;

  Lanes operator-() const;
  Lanes operator+(Operand other) const;
  Lanes operator-(Operand other) const;
  Lanes operator*(Operand other) const;
  Lanes operator/(Operand other) const;
  Lanes operator&(Operand other) const;
  Lanes operator|(Operand other) const;
  Lanes operator^(Operand other) const;
  Lanes operator<<(Operand other) const;
  Lanes operator>>(Operand other) const; ///< Shifts zeros in.
  Lanes operator!() const;

  // False where either side is NaN.
  Lanes operator<(Operand other) const;
  Lanes operator>(Operand other) const;
  Lanes equals(Operand other) const;

private:
  Lanes apply(llvm::Instruction::BinaryOps operation, Operand other) const;
  Lanes compare(llvm::CmpInst::Predicate predicate, Operand other) const;
  bool is_integer() const { return type()->isIntOrIntVectorTy(); }

  const Emitter* emitter_;
  llvm::Value* value_;
};

Lanes abs(Lanes x);
Lanes sqrt(Lanes x);
Lanes rint(Lanes x);
Lanes copysign(Lanes magnitude, Lanes sign);
Lanes fma(Lanes x, Operand factor, Operand addend);
Lanes polynomial(Lanes x, llvm::ArrayRef<double> coefficients); ///< Lowest power first.
// These three let NaN through.
Lanes at_most(Lanes x, double limit);
Lanes at_least(Lanes x, double limit);
inline Lanes clamp_magnitude(Lanes x, double limit) { return at_least(at_most(x, limit), -limit); }
Lanes select(Lanes condition, Lanes chosen, Operand otherwise);

/// `usual`, but for the lanes of `is_rare`, which get `rare()`. That runs only if there are any.
Lanes patch(Lanes usual, Lanes is_rare, llvm::function_ref<Lanes()> rare);

/// Applies `compute` to whole registers, by splitting long vectors and repeating short ones.
Lanes by_registers(llvm::ArrayRef<Lanes> arguments,
                   llvm::function_ref<llvm::Value*(llvm::ArrayRef<llvm::Value*>)> compute);

} // namespace specfold::codegen::cpu::maths
