#include "codegen/cpu/maths/coefficients.hpp"
#include "codegen/cpu/maths/elementary.hpp"

#include <numbers>

namespace specfold::codegen::cpu::maths {

using namespace coefficients;

namespace {

using Polynomial = llvm::ArrayRef<double>;

/// x - n ln 2
Lanes remove_octaves(Lanes x, Lanes n) {
  const Lanes rough = fma(n, -x.by_type(0x1.62e43p-1, 0x1.62e42fefa39efp-1), x);
  return fma(n, -x.by_type(-0x1.05c61p-29, 0x1.abc9e3b39803fp-56), rough);
}

} // namespace

PowerOfTwo::PowerOfTwo(Lanes x, Operand factor) : shifted_(fma(x, factor, shift_for(x))) {}

Lanes PowerOfTwo::exponent() const { return shifted_ - shift_for(shifted_); }

Lanes PowerOfTwo::times(Lanes x) const {
  // 2^n itself may be out of range, but its two halves never are.
  const Lanes first = shifted_.bits() >> 1;
  const Lanes second = shifted_.bits() - first;
  return x * x.from_bits(first << x.mantissa_bits()) * x.from_bits(second << x.mantissa_bits());
}

Lanes exp2_near_zero(Lanes x) {
  return polynomial(x, x.by_type<Polynomial>(float_exp2, double_exp2));
}

Lanes exp(Lanes x) {
  x = clamp_magnitude(x, x.by_type(150, 1000));
  const PowerOfTwo scale(x, std::numbers::log2e);
  const Lanes rest = remove_octaves(x, scale.exponent());
  return scale.times(polynomial(rest, x.by_type<Polynomial>(float_exp, double_exp)));
}

Lanes exp2(Lanes x) {
  x = clamp_magnitude(x, x.by_type(200, 1500));
  const PowerOfTwo scale(x, 1);
  return scale.times(exp2_near_zero(x - scale.exponent()));
}

Lanes tanh(Lanes x) {
  // With g = e^2x - 1, this is g / (g + 2).
  x = clamp_magnitude(x, 20);
  const double shift = rounding_shift(x) + x.exponent_bias();
  const Lanes shifted = fma(x, 2 * std::numbers::log2e, shift);
  const Lanes rest = fma(x, 2 * std::numbers::log2e, -(shifted - shift));
  const Lanes scale = x.from_bits(shifted.bits() << x.mantissa_bits());
  const Lanes small = rest * polynomial(rest, x.by_type<Polynomial>(float_exp2m1, double_exp2m1));
  const Lanes growth = fma(small, scale, -(x.constant(1) - scale));
  return growth / (growth + 2);
}

Lanes erf(Lanes x) {
  // Past the end of the fit this grows like x, and so meets the clamp at once.
  const Lanes square = at_most(x * x, 3.6 * 3.6);
  return clamp_magnitude(
      x * polynomial(square, float_erf_numerator) / polynomial(square, float_erf_denominator), 1);
}

Lanes erfc(Lanes x) {
  const Lanes size = at_most(abs(x), 10.5);
  const Lanes power = -size * size;
  const PowerOfTwo scale(power, std::numbers::log2e);
  // The square's rounding error is worth up to 64 ULP of its exponential.
  const Lanes rest = remove_octaves(power, scale.exponent()) - fma(size, size, power);
  const Lanes tail =
      scale.times(polynomial(rest, float_exp) * polynomial(size, float_erfc_numerator) /
                  polynomial(size, float_erfc_denominator));
  return select(x < 0, x.constant(2) - tail, tail);
}

} // namespace specfold::codegen::cpu::maths
