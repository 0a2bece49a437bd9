// OpenCL.std: the maths that works on a float's representation or gives a second result.

#include "spirv_to_llvm/families.hpp"

#include <cmath>
#include <limits>

namespace specfold::spirv_to_llvm {
namespace {

/// The fields of an IEEE 754 scalar or vector type.
struct Format {
  explicit Format(Type* type)
      : type(type), fraction_bits(type->getScalarType()->getFPMantissaWidth() - 1),
        bias(llvm::APFloat::semanticsMaxExponent(type->getScalarType()->getFltSemantics())) {}

  std::int64_t exponent_mask() const { return std::int64_t{(2 * bias) + 1} << fraction_bits; }

  /// `exponent` is an int in the range of normal numbers.
  Value* power_of_two(Builder& b, Value* exponent) const {
    Value* biased = b.CreateAdd(exponent, whole(exponent, bias));
    Value* bits = b.CreateShl(b.CreateZExtOrTrunc(biased, integers_like(type)), fraction_bits);
    return b.CreateBitCast(bits, type);
  }

  Type* type;
  int fraction_bits;
  int bias;
};

/// What `frexp` gives: zeros, infinities and NaNs are their own fraction, with an exponent of zero.
struct Parts {
  Parts(Builder& b, Value* x) {
    const Format format(x->getType());
    Value* size = magnitude(b, x);
    Value* nonzero = b.CreateFCmpOGT(size, real(x, 0));
    is_ordinary = b.CreateAnd(nonzero, b.CreateFCmpOLT(size, real(x, HUGE_VAL)));

    Value* subnormal = b.CreateFCmpOLT(size, real(x, std::ldexp(1.0, 1 - format.bias)));
    Value* raised = b.CreateFMul(x, real(x, std::ldexp(1.0, format.fraction_bits)));
    Value* bits = bits_of(b, b.CreateSelect(subnormal, raised, x));

    Value* field =
        b.CreateLShr(b.CreateAnd(bits, whole(bits, format.exponent_mask())), format.fraction_bits);
    field = b.CreateZExtOrTrunc(field, field->getType()->getWithNewBitWidth(32));
    Value* excess = b.CreateSelect(subnormal, whole(field, format.bias - 1 + format.fraction_bits),
                                   whole(field, format.bias - 1));
    exponent = b.CreateSelect(is_ordinary, b.CreateSub(field, excess), whole(field, 0));

    bits = b.CreateOr(b.CreateAnd(bits, whole(bits, ~format.exponent_mask())),
                      whole(bits, std::int64_t{format.bias - 1} << format.fraction_bits));
    fraction = b.CreateSelect(is_ordinary, b.CreateBitCast(bits, format.type), x);
  }

  Value* is_ordinary;
  Value* fraction;
  Value* exponent;
};

Value* first_float(const Operation& op) { return op.value(0, op.yields_floats()); }

void store_second_result(const Operation& op, std::size_t index, Value* value) {
  op.builder.CreateStore(value, op.pointer(index));
}

Value* clamp_int(Builder& b, Value* value, int low, int high) {
  value = b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, whole(value, low));
  return b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, value, whole(value, high));
}

Value* split_exponent(const Operation& op) {
  const Parts parts(op.builder, first_float(op));
  store_second_result(op, 1, parts.exponent);
  return parts.fraction;
}

Value* integer_logarithm(const Operation& op) {
  using Int = std::numeric_limits<std::int32_t>;
  Builder& b = op.builder;
  Value* x = op.floats(0);
  const Parts parts(b, x);
  Value* e = parts.exponent;
  Value* extreme =
      b.CreateSelect(b.CreateFCmpOEQ(x, real(x, 0)), whole(e, Int::min()), whole(e, Int::max()));
  return b.CreateSelect(parts.is_ordinary, b.CreateSub(e, whole(e, 1)), extreme);
}

Value* float_logarithm(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  const Parts parts(b, x);
  Value* size = magnitude(b, x);
  Value* extreme = b.CreateSelect(b.CreateFCmpOEQ(x, real(x, 0)), real(x, -HUGE_VAL), size);
  Value* exponent = b.CreateSub(parts.exponent, whole(parts.exponent, 1));
  return b.CreateSelect(parts.is_ordinary, b.CreateSIToFP(exponent, op.type), extreme);
}

Value* split_whole(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  Value* integral = b.CreateUnaryIntrinsic(llvm::Intrinsic::trunc, x);
  store_second_result(op, 1, integral);
  Value* rest = b.CreateFSub(x, integral);
  return b.CreateCopySign(b.CreateSelect(b.CreateFCmpOEQ(x, integral), real(x, 0), rest), x);
}

Value* split_floor(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  Value* integral = b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, x);
  store_second_result(op, 1, integral);
  Value* below_one = real(x, 1 - std::ldexp(0.5, -Format(op.type).fraction_bits));
  Value* rest = b.CreateFSub(x, integral);
  rest = b.CreateSelect(b.CreateFCmpOGT(rest, below_one), below_one, rest);
  // Only zeros and infinities are their own double.
  Value* extreme = b.CreateFCmpOEQ(b.CreateFAdd(x, x), x);
  return b.CreateSelect(extreme, b.CreateCopySign(real(x, 0), x), rest);
}

Value* quiet_nan(const Operation& op) {
  Builder& b = op.builder;
  const Format format(op.yields_floats());
  Value* code = op.integers(0);
  op.require(same_shape(code->getType(), op.type), "its operand and its result differ in length");
  code = b.CreateZExtOrTrunc(code, integers_like(op.type));
  const std::int64_t quiet = std::int64_t{1} << (format.fraction_bits - 1);
  Value* payload = b.CreateAnd(code, whole(code, quiet - 1));
  return b.CreateBitCast(b.CreateOr(payload, whole(code, format.exponent_mask() | quiet)), op.type);
}

Value* next_after(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  Value* y = op.like_result(1);
  // A zero leaves from the side that it is going to.
  Value* start = b.CreateCopySign(x, b.CreateSelect(b.CreateFCmpOEQ(x, real(x, 0)), y, x));
  Value* bits = bits_of(b, start);
  Value* negative = b.CreateIsNeg(bits);
  Value* outward = b.CreateXor(b.CreateFCmpOLT(x, y), negative);
  bits = b.CreateAdd(bits, b.CreateSelect(outward, whole(bits, 1), whole(bits, -1)));
  Value* next = b.CreateBitCast(bits, op.type);
  next = b.CreateSelect(b.CreateFCmpOEQ(x, y), y, next);
  return b.CreateSelect(b.CreateFCmpUNO(x, y), llvm::ConstantFP::getNaN(op.type), next);
}

/// OpenCL wants seven bits of the quotient, so the dividend is first cut to below 128 divisors.
Value* remainder_and_quotient(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  Value* y = op.like_result(1);
  Value* remainder = math(b, "remainder", {x, y});
  Value* reduced = math(b, "fmod", {x, b.CreateFMul(y, real(y, 128))});
  Value* ratio = b.CreateFDiv(reduced, y);
  ratio = b.CreateFSub(ratio, b.CreateFDiv(remainder, y));
  ratio = b.CreateSelect(b.CreateFCmpUNO(ratio, ratio), real(x, 0), ratio);
  Value* quotient = truncate_float(b, b.CreateUnaryIntrinsic(llvm::Intrinsic::rint, ratio),
                                   op.type->getWithNewType(b.getInt32Ty()), /*is_signed=*/true);
  store_second_result(op, 2, b.CreateSRem(quotient, whole(quotient, 128)));
  return remainder;
}

Value* log_gamma_and_sign(const Operation& op) {
  Builder& b = op.builder;
  Value* x = first_float(op);
  const auto floor = [&](Value* v) { return b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, v); };
  Value* below = floor(x);
  Value* half = b.CreateFMul(below, real(x, 0.5));
  Value* odd = b.CreateFCmpONE(floor(half), half);
  Value* pole = b.CreateFCmpOEQ(below, x);
  Value* one = llvm::ConstantInt::get(op.type->getWithNewType(b.getInt32Ty()), 1);
  Value* sign = b.CreateSelect(pole, whole(one, 0), b.CreateSelect(odd, whole(one, -1), one));
  store_second_result(op, 1, b.CreateSelect(b.CreateFCmpOLE(x, real(x, 0)), sign, one));
  return math(b, "lgamma", x);
}

} // namespace

Value* exponent_of(Builder& b, Value* x) { return Parts(b, x).exponent; }

/// The fraction is scaled in two steps, of which only the second can round.
Value* scale_by_power_of_two(Builder& b, Value* x, Value* exponent) {
  const Format format(x->getType());
  const Parts parts(b, x);
  constexpr int beyond_any_range = 1 << 12;
  Value* total =
      b.CreateAdd(parts.exponent, clamp_int(b, exponent, -beyond_any_range, beyond_any_range));
  total = clamp_int(b, total, -(format.bias + format.fraction_bits + 1), format.bias + 2);
  Value* first = b.CreateAShr(total, 1);
  Value* partial = b.CreateFMul(parts.fraction, format.power_of_two(b, first));
  return b.CreateFMul(partial, format.power_of_two(b, b.CreateSub(total, first)));
}

Outcome translate_opencl_decomposition(const Operation& op, OpenClFunction function) {
  using namespace OpenCLLIB;
  switch (function) {
  case Frexp: return split_exponent(op);
  case Ldexp: return scale_by_power_of_two(op.builder, first_float(op), exponent_argument(op, 1));
  case Ilogb: return integer_logarithm(op);
  case Logb: return float_logarithm(op);
  case Modf: return split_whole(op);
  case Fract: return split_floor(op);
  case Nan: return quiet_nan(op);
  case Nextafter: return next_after(op);
  case Remquo: return remainder_and_quotient(op);
  case Lgamma_r: return log_gamma_and_sign(op);
  case Sincos:
    store_second_result(op, 1, math(op.builder, "cos", first_float(op)));
    return math(op.builder, "sin", op.value(0));
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
