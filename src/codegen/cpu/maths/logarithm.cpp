#include "codegen/cpu/maths/coefficients.hpp"
#include "codegen/cpu/maths/elementary.hpp"
#include "codegen/cpu/maths/library.hpp"

#include <cmath>
#include <numbers>

namespace specfold::codegen::cpu::maths {

using namespace coefficients;

namespace {

/// x = 2^exponent (1 + fraction), with 1 + fraction within a factor of the root of 2 from 1.
struct Decomposition {
  Lanes exponent;
  Lanes fraction;
};

Decomposition decompose(Lanes x) {
  const Lanes lowest = x.constant(std::numbers::sqrt2 / 2).bits();
  const Lanes moved = x.bits() + (x.constant(1).bits() - lowest);
  const double unit = std::ldexp(1, x.mantissa_bits());
  // AVX2 cannot convert 64-bit integers, so the exponent goes in the low bits of a large number.
  const Lanes exponent = x.from_bits((moved >> x.mantissa_bits()) | x.constant(unit).bits());
  return {exponent - (unit + x.exponent_bias()), x.from_bits((moved & (unit - 1)) + lowest) - 1};
}

/// Anything but a positive normal number.
Lanes is_special(Lanes x) {
  const double exponent_unit = std::ldexp(1, x.mantissa_bits());
  return x.bits() + exponent_unit < 2 * exponent_unit;
}

/// ln(1 + f) = 2 atanh(s) for s = f / (2 + f). Writing 2s as f - sf keeps the leading term exact.
Lanes double_log1p(Lanes fraction) {
  const Lanes s = fraction / (fraction + 2);
  const Lanes square = s * s;
  return fma(s, fma(square, polynomial(square, double_log_tail), -fraction), fraction);
}

struct Sum {
  Lanes head;
  Lanes tail;
};

/// log2 of a float, to some 28 bits.
Sum precise_log2(Lanes x) {
  constexpr double slope = 0x1.715476p+1; // With `slope_rest`, 2 / ln 2.
  constexpr double slope_rest = 0x1.4ae0cp-25;
  const auto [exponent, fraction] = decompose(x);
  const Lanes inverse = x.constant(1) / (fraction + 2);
  const Lanes s = fraction * inverse;
  const Lanes s_rest = fma(-s, fraction, fma(s, -2, fraction)) * inverse;
  const Lanes square = s * s;

  const Lanes head = fma(s, slope, exponent);
  const Lanes lost = fma(s_rest, slope, fma(s, slope, exponent - head));
  return {head, fma(s, fma(square, polynomial(square, float_log2_tail), slope_rest), lost)};
}

} // namespace

Lanes log(Lanes x) {
  const auto [exponent, fraction] = decompose(x);
  const Lanes result =
      x.is_double() ? fma(exponent, std::numbers::ln2, double_log1p(fraction))
                    : fma(fraction, polynomial(fraction, float_log), exponent * std::numbers::ln2);
  return patch(result, is_special(x), [&] { return call_library("log", x); });
}

Lanes log2(Lanes x) {
  const auto [exponent, fraction] = decompose(x);
  const Lanes result = x.is_double() ? fma(double_log1p(fraction), std::numbers::log2e, exponent)
                                     : fma(fraction, polynomial(fraction, float_log2), exponent);
  return patch(result, is_special(x), [&] { return call_library("log2", x); });
}

Lanes pow(Lanes x, Lanes y) {
  const auto [head, tail] = precise_log2(x);
  const Lanes logarithm = head + tail;
  const PowerOfTwo scale(logarithm, y);
  const Lanes rest = fma(y, tail, fma(y, head, -scale.exponent()));
  const Lanes is_rare = is_special(x) | !(abs(scale.exponent()) < 200);
  return patch(scale.times(exp2_near_zero(rest)), is_rare,
               [&] { return call_library("pow", {x, y}); });
}

} // namespace specfold::codegen::cpu::maths
