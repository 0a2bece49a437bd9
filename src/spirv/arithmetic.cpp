#include "spirv/arithmetic.hpp"

#include "support/float_environment.hpp"

#include <bit>
#include <cmath>

namespace specfold::spirv {
namespace {

using enum spv::Op;
using Bits = std::uint64_t;

Bits all_ones(unsigned width) { return ~Bits{0} >> (64 - width); }

std::int64_t as_signed(Scalar value) {
  const unsigned spare = 64 - value.width;
  return static_cast<std::int64_t>(value.bits << spare) >> spare;
}

double as_float(Scalar value) {
  if (value.width == 16) return std::bit_cast<_Float16>(static_cast<std::uint16_t>(value.bits));
  if (value.width == 32) return std::bit_cast<float>(static_cast<std::uint32_t>(value.bits));
  return std::bit_cast<double>(value.bits);
}

template <class Number> Bits float_bits(Number value, unsigned width) {
  if (width == 16) return std::bit_cast<std::uint16_t>(static_cast<_Float16>(value));
  if (width == 32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  return std::bit_cast<Bits>(static_cast<double>(value));
}

Bits to_unsigned(double value, unsigned width) {
  if (!(value > 0)) return 0;
  return value >= std::ldexp(1.0, width) ? all_ones(width) : static_cast<Bits>(value);
}

Bits to_signed(double value, unsigned width) {
  const Bits largest = all_ones(width) >> 1;
  if (std::isnan(value)) return 0;
  if (std::abs(value) >= std::ldexp(1.0, width - 1)) return value < 0 ? ~largest : largest;
  return static_cast<std::int64_t>(value);
}

Bits quantize_to_half(double value, unsigned width) {
  const double rounded = static_cast<_Float16>(value);
  return float_bits(std::abs(rounded) < 0x1p-14 ? std::copysign(0.0, value) : rounded, width);
}

/// Takes the sign of the divisor.
double float_modulo(double x, double y) {
  const double rest = std::fmod(x, y);
  return std::copysign(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
}

Bits divide_signed(spv::Op operation, std::int64_t x, std::int64_t y) {
  if (y == 0) return 0;
  if (y == -1) return operation == OpSDiv ? -static_cast<Bits>(x) : 0;
  if (operation == OpSDiv) return x / y;
  const std::int64_t rest = x % y;
  return operation == OpSMod && rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

std::optional<Bits> evaluate_unary(spv::Op operation, Scalar x, unsigned width) {
  switch (operation) {
  case OpUConvert: return x.bits;
  case OpSConvert: return as_signed(x);
  case OpSNegate: return -x.bits;
  case OpNot:
  case OpLogicalNot: return ~x.bits;
  case OpFNegate: return x.bits ^ (Bits{1} << (x.width - 1));
  case OpFConvert: return float_bits(as_float(x), width);
  case OpQuantizeToF16: return quantize_to_half(as_float(x), width);
  case OpConvertFToU: return to_unsigned(as_float(x), width);
  case OpConvertFToS: return to_signed(as_float(x), width);
  case OpConvertUToF: return float_bits(x.bits, width);
  case OpConvertSToF: return float_bits(as_signed(x), width);
  default: return std::nullopt;
  }
}

std::optional<Bits> evaluate_binary(spv::Op operation, Scalar x, Scalar y, unsigned width) {
  switch (operation) {
  case OpIAdd: return x.bits + y.bits;
  case OpISub: return x.bits - y.bits;
  case OpIMul: return x.bits * y.bits;
  case OpUDiv: return y.bits == 0 ? 0 : x.bits / y.bits;
  case OpUMod: return y.bits == 0 ? 0 : x.bits % y.bits;
  case OpSDiv:
  case OpSRem:
  case OpSMod: return divide_signed(operation, as_signed(x), as_signed(y));
  case OpShiftLeftLogical: return y.bits >= x.width ? 0 : x.bits << y.bits;
  case OpShiftRightLogical: return y.bits >= x.width ? 0 : x.bits >> y.bits;
  case OpShiftRightArithmetic: return y.bits >= x.width ? 0 : as_signed(x) >> y.bits;
  case OpBitwiseOr:
  case OpLogicalOr: return x.bits | y.bits;
  case OpBitwiseAnd:
  case OpLogicalAnd: return x.bits & y.bits;
  case OpBitwiseXor: return x.bits ^ y.bits;
  case OpIEqual:
  case OpLogicalEqual: return x.bits == y.bits;
  case OpINotEqual:
  case OpLogicalNotEqual: return x.bits != y.bits;
  case OpULessThan: return x.bits < y.bits;
  case OpULessThanEqual: return x.bits <= y.bits;
  case OpUGreaterThan: return x.bits > y.bits;
  case OpUGreaterThanEqual: return x.bits >= y.bits;
  case OpSLessThan: return as_signed(x) < as_signed(y);
  case OpSLessThanEqual: return as_signed(x) <= as_signed(y);
  case OpSGreaterThan: return as_signed(x) > as_signed(y);
  case OpSGreaterThanEqual: return as_signed(x) >= as_signed(y);
  // A double is wide enough that rounding twice gives what rounding once would.
  case OpFAdd: return float_bits(as_float(x) + as_float(y), width);
  case OpFSub: return float_bits(as_float(x) - as_float(y), width);
  case OpFMul: return float_bits(as_float(x) * as_float(y), width);
  case OpFDiv: return float_bits(as_float(x) / as_float(y), width);
  case OpFRem: return float_bits(std::fmod(as_float(x), as_float(y)), width);
  case OpFMod: return float_bits(float_modulo(as_float(x), as_float(y)), width);
  default: return std::nullopt;
  }
}

} // namespace

std::optional<std::uint64_t> evaluate(spv::Op operation, std::span<const Scalar> operands,
                                      unsigned width) {
  const DefaultFloatEnvironment environment;
  std::optional<Bits> result;
  if (operands.size() == 1) result = evaluate_unary(operation, operands[0], width);
  if (operands.size() == 2) result = evaluate_binary(operation, operands[0], operands[1], width);
  if (result) *result &= all_ones(width);
  return result;
}

} // namespace specfold::spirv
