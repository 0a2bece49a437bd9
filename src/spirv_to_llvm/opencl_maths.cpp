// OpenCL.std: the maths and common functions. Those that a code generator does not supply are
// composed here, within OpenCL's error bounds and with its special values.

#include "spirv/grammar.hpp"
#include "spirv_to_llvm/families.hpp"

#include <cmath>
#include <numbers>

namespace specfold::spirv_to_llvm {
namespace {

Value* float_argument(const Operation& op, std::size_t index) {
  op.yields_floats();
  // OpenCL C lets some arguments be scalars, and not every compiler widens them.
  if (op.value(index)->getType() == op.type->getScalarType())
    return broadcast(op.builder, op.value(index), op.type);
  return op.like_result(index);
}

llvm::SmallVector<Value*, 3> float_arguments(const Operation& op, std::size_t count) {
  llvm::SmallVector<Value*, 3> arguments;
  for (std::size_t index = 0; index < count; ++index)
    arguments.push_back(float_argument(op, index));
  return arguments;
}

Value* float_intrinsic(const Operation& op, llvm::Intrinsic::ID id, std::size_t count) {
  const auto arguments = float_arguments(op, count);
  return op.builder.CreateIntrinsic(id, op.type, arguments, op.fast_math());
}

/// Only floats have native forms.
Value* native(const Operation& op, llvm::StringRef name, Values arguments) {
  Builder& b = op.builder;
  if (!op.type->getScalarType()->isDoubleTy()) return math(b, ("native_" + name).str(), arguments);
  if (name == "divide") return b.CreateFDiv(arguments[0], arguments[1]);
  if (name == "sqrt") return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, arguments[0]);
  return math(b, name, arguments);
}

Value* is_nan(Builder& b, Value* x) { return b.CreateFCmpUNO(x, x); }

/// Calls `function` with floats in place of halves, so that its steps round only once.
Value* beyond_half(const Operation& op, Values arguments,
                   llvm::function_ref<Value*(Values)> function) {
  Builder& b = op.builder;
  if (!op.type->getScalarType()->isHalfTy()) return function(arguments);
  llvm::SmallVector<Value*, 3> wide;
  for (Value* argument : arguments)
    wide.push_back(b.CreateFPExt(argument, op.type->getWithNewType(b.getFloatTy())));
  return b.CreateFPTrunc(function(wide), op.type);
}

/// Dividing by the rounded π keeps the results at multiples of π/4 exact.
Value* in_half_turns(const Operation& op, llvm::StringRef name, std::size_t count) {
  return beyond_half(op, float_arguments(op, count), [&](Values x) {
    return op.builder.CreateFDiv(math(op.builder, name, x), real(x[0], std::numbers::pi));
  });
}

/// The signs of the zeros of sinpi and cospi give tanpi those of its zeros and poles.
Value* tan_pi(const Operation& op) {
  Builder& b = op.builder;
  return beyond_half(op, float_arguments(op, 1), [&](Values x) {
    Value* sine = math(b, "sinpi", x);
    Value* cosine = math(b, "cospi", x);
    Value* zero = real(sine, 0);
    sine = b.CreateSelect(b.CreateFCmpOEQ(sine, zero), b.CreateCopySign(zero, x[0]), sine);
    return b.CreateFDiv(sine, b.CreateSelect(b.CreateFCmpOEQ(cosine, zero), zero, cosine));
  });
}

/// pow for x >= 0, but as exp(y * log(x)) would have it: 0^0, inf^0 and 1^inf are NaN.
Value* power_of_positive(const Operation& op) {
  Builder& b = op.builder;
  Value* x = float_argument(op, 0);
  Value* y = float_argument(op, 1);
  Value* power = math(b, "pow", {magnitude(b, x), y});
  const auto is = [&](Value* value, double number) {
    return b.CreateFCmpOEQ(value, real(value, number));
  };
  Value* invalid = b.CreateOr({b.CreateFCmpULT(x, real(x, 0)), is_nan(b, y),
                               b.CreateAnd({is(y, 0), b.CreateOr({is(x, 0), is(x, HUGE_VAL)})}),
                               b.CreateAnd({is(x, 1), is(magnitude(b, y), HUGE_VAL)})});
  return b.CreateSelect(invalid, llvm::ConstantFP::getNaN(op.type), power);
}

Value* is_odd(Builder& b, Value* n) { return b.CreateIsNotNull(b.CreateAnd(n, 1)); }

/// A float cannot hold every int, so the exponent of a float goes in two parts that it can hold.
Value* integer_power(const Operation& op) {
  Builder& b = op.builder;
  const auto arguments = float_arguments(op, 1);
  Value* n = exponent_argument(op, 1);
  return beyond_half(op, arguments, [&](Values x) -> Value* {
    Type* type = x[0]->getType();
    const auto power = [&](Value* exponent) {
      return math(b, "pow", {x[0], b.CreateSIToFP(exponent, type)});
    };
    const auto* known = llvm::dyn_cast<llvm::ConstantInt>(n);
    if (type->getScalarType()->isDoubleTy() || (known && known->getValue().isSignedIntN(25)))
      return power(n);
    Value* high = b.CreateMul(b.CreateSDiv(n, whole(n, 1 << 24)), whole(n, 1 << 24));
    Value* first = power(high);
    return b.CreateFMul(first, power(b.CreateSub(n, high)));
  });
}

/// pow(|x|, 1/n) is off by the rounding of 1/n times log|x|, which a second factor puts right.
Value* integer_root(const Operation& op) {
  Builder& b = op.builder;
  const auto arguments = float_arguments(op, 1);
  Value* n = exponent_argument(op, 1);
  return beyond_half(op, arguments, [&](Values arguments) {
    Value* x = arguments[0];
    Value* size = magnitude(b, x);
    Value* degree = b.CreateSIToFP(n, x->getType());
    Value* inverse = b.CreateFDiv(real(x, 1), degree);
    Value* root = math(b, "pow", {size, inverse});
    Value* residue = b.CreateFMA(b.CreateFNeg(inverse), degree, real(x, 1));
    Value* lost = b.CreateFMul(residue, inverse);
    Value* better = b.CreateFMA(root, b.CreateFMul(lost, math(b, "log", size)), root);
    root = b.CreateSelect(is_nan(b, better), root, better);

    Value* odd = is_odd(b, n);
    root = b.CreateSelect(odd, b.CreateCopySign(root, x), root);
    Value* imaginary = b.CreateAnd({b.CreateFCmpOLT(x, real(x, 0)), b.CreateNot(odd)});
    Value* invalid = b.CreateOr(imaginary, b.CreateIsNull(n));
    return b.CreateSelect(invalid, llvm::ConstantFP::getNaN(x->getType()), root);
  });
}

Value* positive_difference(const Operation& op) {
  Builder& b = op.builder;
  const auto x = float_arguments(op, 2);
  Value* difference = b.CreateFSub(x[0], x[1]);
  return b.CreateSelect(b.CreateFCmpUGT(x[0], x[1]), difference, real(difference, 0));
}

Value* by_magnitude(const Operation& op, bool larger) {
  Builder& b = op.builder;
  const auto x = float_arguments(op, 2);
  Value* first = magnitude(b, x[0]);
  Value* second = magnitude(b, x[1]);
  if (!larger) std::swap(first, second);
  Value* tie = larger ? b.CreateMaxNum(x[0], x[1]) : b.CreateMinNum(x[0], x[1]);
  Value* rest = b.CreateSelect(b.CreateFCmpOLT(first, second), x[1], tie);
  return b.CreateSelect(b.CreateFCmpOGT(first, second), x[0], rest);
}

Value* clamp_between(Builder& b, Value* x, Value* low, Value* high) {
  return b.CreateMinNum(b.CreateMaxNum(x, low), high);
}

Value* smooth_step(const Operation& op) {
  Builder& b = op.builder;
  return beyond_half(op, float_arguments(op, 3), [&](Values x) {
    Value* travelled = b.CreateFSub(x[2], x[0]);
    Value* t = b.CreateFDiv(travelled, b.CreateFSub(x[1], x[0]));
    t = clamp_between(b, t, real(t, 0), real(t, 1));
    Value* square = b.CreateFMul(t, t);
    return b.CreateFMul(square, multiply_add(b, t, real(t, -2), real(t, 3)));
  });
}

Value* sign_of(const Operation& op) {
  Builder& b = op.builder;
  Value* x = float_argument(op, 0);
  Value* unit = b.CreateUIToFP(b.CreateFCmpONE(x, real(x, 0)), op.type);
  Value* result = b.CreateCopySign(unit, x);
  return b.CreateSelect(is_nan(b, x), real(x, 0), result);
}

Value* scaled(const Operation& op, double factor) {
  return beyond_half(op, float_arguments(op, 1),
                     [&](Values x) { return op.builder.CreateFMul(x[0], real(x[0], factor)); });
}

} // namespace

Value* exponent_argument(const Operation& op, std::size_t index) {
  Builder& b = op.builder;
  if (op.value(index)->getType()->isIntegerTy(32)) return broadcast(b, op.value(index), op.type);
  return op.value(index, op.type->getWithNewType(b.getInt32Ty()));
}

Outcome translate_opencl_maths(const Operation& op, OpenClFunction function) {
  using namespace OpenCLLIB;
  namespace intrinsic = llvm::Intrinsic;
  Builder& b = op.builder;
  const auto x = [&](std::size_t index) { return float_argument(op, index); };
  const std::string_view name = spirv::find_opencl_syntax(function)->name;
  const std::string_view plain_name = name.substr(name.find('_') + 1);
  // clang-format off
  switch (function) {
  case Acos: case Acosh: case Asin: case Asinh: case Atan: case Atanh: case Cbrt: case Cos:
  case Cosh: case Cospi: case Erf: case Erfc: case Exp: case Exp2: case Exp10: case Expm1:
  case Lgamma: case Log: case Log2: case Log10: case Log1p: case Rsqrt: case Sin: case Sinh:
  case Sinpi: case Tan: case Tanh: case Tgamma:
    return math(b, name, x(0));
  case Atan2: case Fmod: case Hypot: case Pow: case Remainder:
    return math(b, name, {x(0), x(1)});
  // The half_ forms have error bounds over wide ranges, which the native ones need not meet.
  case Half_cos: case Half_exp: case Half_exp2: case Half_exp10: case Half_log: case Half_log2:
  case Half_log10: case Half_rsqrt: case Half_sin: case Half_tan:
    return math(b, plain_name, x(0));
  case Native_cos: case Native_exp: case Native_exp2: case Native_exp10: case Native_log:
  case Native_log2: case Native_log10: case Native_rsqrt: case Native_sin: case Native_sqrt:
  case Native_tan:
    return native(op, plain_name, x(0));
    // clang-format on
  case Native_powr: return native(op, "pow", {x(0), x(1)});
  case Native_divide: return native(op, "divide", {x(0), x(1)});
  case Native_recip: return native(op, "divide", {real(x(0), 1), x(0)});
  case Half_divide: return b.CreateFDiv(x(0), x(1));
  case Half_recip: return b.CreateFDiv(real(x(0), 1), x(0));

  case Half_sqrt:
  case Sqrt: return float_intrinsic(op, intrinsic::sqrt, 1);
  case Fabs: return float_intrinsic(op, intrinsic::fabs, 1);
  case Ceil: return float_intrinsic(op, intrinsic::ceil, 1);
  case Floor: return float_intrinsic(op, intrinsic::floor, 1);
  case Trunc: return float_intrinsic(op, intrinsic::trunc, 1);
  case Rint: return float_intrinsic(op, intrinsic::rint, 1);
  case Round: return float_intrinsic(op, intrinsic::round, 1);
  case Copysign: return float_intrinsic(op, intrinsic::copysign, 2);
  case FMax_common:
  case Fmax: return float_intrinsic(op, intrinsic::maxnum, 2);
  case FMin_common:
  case Fmin: return float_intrinsic(op, intrinsic::minnum, 2);
  case Fma: return float_intrinsic(op, intrinsic::fma, 3);
  case Mad: return float_intrinsic(op, intrinsic::fmuladd, 3);

  case Acospi: return in_half_turns(op, "acos", 1);
  case Asinpi: return in_half_turns(op, "asin", 1);
  case Atanpi: return in_half_turns(op, "atan", 1);
  case Atan2pi: return in_half_turns(op, "atan2", 2);
  case Tanpi: return tan_pi(op);
  case Half_powr:
  case Powr: return power_of_positive(op);
  case Pown: return integer_power(op);
  case Rootn: return integer_root(op);
  case Fdim: return positive_difference(op);
  case Maxmag: return by_magnitude(op, /*larger=*/true);
  case Minmag: return by_magnitude(op, /*larger=*/false);

  case FClamp: return clamp_between(b, x(0), x(1), x(2));
  case Degrees: return scaled(op, 180 / std::numbers::pi);
  case Radians: return scaled(op, std::numbers::pi / 180);
  case Mix: return multiply_add(b, b.CreateFSub(x(1), x(0)), x(2), x(0));
  case Step: return b.CreateUIToFP(b.CreateFCmpUGE(x(1), x(0)), op.type);
  case Smoothstep: return smooth_step(op);
  case Sign: return sign_of(op);
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
