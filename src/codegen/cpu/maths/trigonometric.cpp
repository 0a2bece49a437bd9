#include "codegen/cpu/maths/coefficients.hpp"
#include "codegen/cpu/maths/elementary.hpp"
#include "codegen/cpu/maths/library.hpp"

#include <numbers>

namespace specfold::codegen::cpu::maths {

using namespace coefficients;

namespace {

// Pi in three parts. All are positive, so that taking away no turns keeps the sign of a zero.
constexpr std::array float_pi{0x1.921fb4p+1, 0x1.4442dp-23, 0x1.84698ap-47};
constexpr std::array double_pi{0x1.921fb54442d18p+1, 0x1.1a62633145c06p-53, 0x1.c1cd129024e09p-106};

/// x - n pi `unit`
Lanes remove_turns(Lanes x, Lanes n, double unit = 1) {
  for (const double part : x.by_type(float_pi, double_pi)) x = fma(n, -part * unit, x);
  return x;
}

/// Three parts of pi do not suffice for large arguments.
Lanes patch_large(Lanes result, llvm::StringRef name, Lanes x) {
  return patch(result, abs(x) > x.by_type(0x1p18, 0x1p23), [&] { return call_library(name, x); });
}

/// The lowest bit of a number that holds `rounding_shift`, as a sign bit.
Lanes parity(Lanes shifted) { return shifted.bits() << shifted.by_type(31, 63); }

Lanes signed_sine(Lanes angle, Lanes sign) {
  const Lanes square = angle * angle;
  const Lanes ratio =
      polynomial(square, angle.by_type<llvm::ArrayRef<double>>(float_sin, double_sin));
  // An ULP too much would be within bounds, but would turn acos(cos(x)) into NaN.
  return clamp_magnitude(angle.from_bits(angle.bits() ^ sign) * ratio, 1);
}

} // namespace

Lanes sin(Lanes x) {
  const Lanes shifted = fma(x, std::numbers::inv_pi, rounding_shift(x));
  const Lanes angle = remove_turns(x, shifted - rounding_shift(x));
  return patch_large(signed_sine(angle, parity(shifted)), "sin", x);
}

Lanes cos(Lanes x) {
  const Lanes shifted = fma(abs(x), std::numbers::inv_pi, 0.5) + rounding_shift(x);
  const Lanes angle = remove_turns(abs(x), shifted - rounding_shift(x) - 0.5);
  return patch_large(signed_sine(angle, parity(shifted)), "cos", x);
}

Lanes tan(Lanes x) {
  const Lanes shifted = fma(x, 2 * std::numbers::inv_pi, rounding_shift(x));
  const Lanes angle = remove_turns(x, shifted - rounding_shift(x), 0.5);
  const Lanes square = angle * angle;
  const Lanes top = angle * polynomial(square, float_tan_numerator);
  const Lanes bottom = polynomial(square, float_tan_denominator);
  const Lanes is_odd = parity(shifted) < 0;
  return patch_large(select(is_odd, -bottom, top) / select(is_odd, top, bottom), "tan", x);
}

} // namespace specfold::codegen::cpu::maths
