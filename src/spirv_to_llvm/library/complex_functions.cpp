// C's complex functions, with the infinities, NaNs and signed zeros of its Annex G. The inverse
// functions use the identities of Kahan's "Branch Cuts for Complex Elementary Functions".

#include "spirv_to_llvm/library/complex.hpp"
#include "spirv_to_llvm/library/library.hpp"
#include "spirv_to_llvm/library/real.hpp"

#include <llvm/ADT/StringSwitch.h>

#include <numbers>

namespace specfold::spirv_to_llvm {
namespace {

using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;

/// x + iy.
struct Point {
  Real x, y;

  Point swapped() const { return {y, x}; }
  Real size() const { return fmax(abs(x), abs(y)); }
  /// So large that adding one changes nothing.
  Condition is_far() const { return size() > (x.is_double() ? 0x1p54 : 0x1p25); }
  Complex parts() const { return {x.value(), y.value()}; }
};

/// `function(exponent)` as two factors, so that a product with it overflows only if it must.
std::pair<Real, Real> growth(llvm::StringRef function, Real exponent) {
  const Condition is_large = exponent > (exponent.is_double() ? 300 : 30);
  const Real first = math(function, choose(is_large, exponent * 0.5, exponent));
  return {first, choose(is_large, first, 1)};
}

Point exponential(llvm::StringRef function, Real exponent, Real angle) {
  const auto [first, second] = growth(function, exponent);
  const Condition is_aimless = is_infinite(exponent) & !is_finite(angle);
  const Real x = first * math("cos", angle) * second;
  const Real y = first * math("sin", angle) * second;
  return {choose(is_aimless, first, x),
          choose((angle == 0) | (is_aimless & (exponent < 0)), copysign(0, angle), y)};
}

Point complex_exp(Point z) { return exponential("exp", z.x, z.y); }
Point complex_exp10(Point z) { return exponential("exp10", z.x, z.y * ln10); }

/// |z| * factor², where the factor keeps the sum of that and a part of z among the normal numbers.
struct Modulus {
  explicit Modulus(Point z)
      : is_huge(z.size() > 0x1p100), is_tiny(z.size() < 0x1p-100),
        factor(choose(is_huge, 0.5, choose(is_tiny, Real(0x1p30).like(z.x), 1))),
        scaled(math("hypot", z.x * (factor * factor), z.y * (factor * factor))) {}

  Real logarithm() const {
    const Real down = Real(-60 * ln2).like(scaled);
    return math("log", scaled) + choose(is_huge, 2 * ln2, choose(is_tiny, down, 0));
  }

  Condition is_huge, is_tiny;
  Real factor, scaled;
};

Point complex_log(Point z) {
  const Modulus modulus(z);
  const Real large = z.size();
  const Real small = fmin(abs(z.x), abs(z.y));
  // Near the unit circle, |z|² - 1 needs the bits that rounding the squares would lose.
  const Real square = large * large;
  const Real excess = fma(small, small, square - 1) + fma(large, large, -square);
  const Condition is_near_one = (modulus.scaled > 0.75) & (modulus.scaled < 1.4);
  return {choose(is_near_one, 0.5 * math("log1p", excess), modulus.logarithm()),
          math("atan2", z.y, z.x)};
}

Point complex_log10(Point z) {
  const Point natural = complex_log(z);
  return {natural.x / ln10, natural.y / ln10};
}

Point complex_sqrt(Point z) {
  const Modulus modulus(z);
  const Real sum = abs(z.x) * (modulus.factor * modulus.factor) + modulus.scaled;
  const Real large = sqrt(sum * 0.5) / modulus.factor;
  const Real small = choose(large == 0, 0, abs(z.y) / (2 * large));
  const Condition is_left = z.x < 0;
  return {choose(is_infinite(z.y), HUGE_VAL, choose(is_left, small, large)),
          choose(is_infinite(z.y), z.y, copysign(choose(is_left, large, small), z.y))};
}

/// sinh(x) * a and cosh(x) * b.
std::pair<Real, Real> hyperbolic_products(Real x, Real a, Real b) {
  const Condition is_large = abs(x) > 40;
  const Real root = math("exp", abs(x) * 0.5);
  return {choose(is_large, copysign(root * 0.5, x) * a * root, math("sinh", x) * a),
          choose(is_large, root * 0.5 * b * root, math("cosh", x) * b)};
}

Point complex_sinh(Point z) {
  const auto [x, y] = hyperbolic_products(z.x, math("cos", z.y), math("sin", z.y));
  const Condition keeps_x = ((z.x == 0) | is_infinite(z.x)) & !is_finite(z.y);
  return {choose(keeps_x, z.x, x), choose(z.y == 0, z.y, y)};
}

Point complex_cosh(Point z) {
  const auto [y, x] = hyperbolic_products(z.x, math("sin", z.y), math("cos", z.y));
  return {choose(is_infinite(z.x) & !is_finite(z.y), HUGE_VAL, x),
          choose(z.y == 0, z.y * copysign(1, z.x), choose((z.x == 0) & !is_finite(z.y), 0, y))};
}

Point complex_tanh(Point z) {
  const Real tangent = math("tan", z.y);
  const Real secant_squared = fma(tangent, tangent, 1);
  const Real sine = math("sinh", z.x);
  const Real divisor = fma(secant_squared * sine, sine, 1);
  const Real x = secant_squared * sqrt(fma(sine, sine, 1)) * sine / divisor;
  const Real tail = 4 * (tangent / secant_squared) * math("exp", -2 * abs(z.x));

  const Condition is_flat = (abs(z.x) > (z.x.is_double() ? 22 : 11)) & is_finite(z.y);
  const Condition is_aimless = is_infinite(z.x) & !is_finite(z.y);
  return {
      choose(is_flat | is_aimless, copysign(1, z.x), choose(z.x == 0, z.x, x)),
      choose((z.y == 0) | is_aimless, copysign(0, z.y), choose(is_flat, tail, tangent / divisor))};
}

/// What the inverse sine and cosine share.
struct Arc {
  explicit Arc(Point z)
      : left(complex_sqrt({1 - z.x, -z.y})), right(complex_sqrt({1 + z.x, z.y})),
        height(copysign(choose(z.is_far(), Modulus(z).logarithm() + ln2,
                               math("asinh", left.x * right.y - left.y * right.x)),
                        z.y)) {}

  Point left, right;
  Real height; ///< The imaginary part of the inverse sine.
};

Point complex_asin(Point z) {
  const Arc arc(z);
  const Real cosine = arc.left.x * arc.right.x - arc.left.y * arc.right.y;
  return {choose(z.x == 0, z.x, math("atan2", z.x, choose(z.is_far(), abs(z.y), cosine))),
          arc.height};
}

Point complex_acos(Point z) {
  const Arc arc(z);
  const Real angle =
      choose(z.is_far(), math("atan2", abs(z.y), z.x), 2 * math("atan2", arc.left.x, arc.right.x));
  return {choose(z.x == 0, pi / 2, angle), -arc.height};
}

Point complex_acosh(Point z) {
  const Point angle = complex_acos(z);
  return {abs(angle.y), copysign(angle.x, z.y)};
}

Point complex_atanh(Point z) {
  const Real a = abs(z.x);
  const Real to_pole = math("hypot", 1 - a, z.y);
  const Real near_pole = 0.5 * (math("log", math("hypot", 1 + a, z.y)) - math("log", to_pole));
  const Real quotient = a / to_pole / to_pole;
  Real x = choose(to_pole < 0.25, near_pole, 0.25 * math("log1p", 4 * quotient));
  x = choose((a == 0) | is_infinite(to_pole), 0, x);
  const Real y = 0.5 * math("atan2", 2 * z.y, fma(-z.y, z.y, (1 - a) * (1 + a)));
  const Condition is_upright = z.is_far() & !is_nan(z.y) & ((!is_nan(z.x)) | is_infinite(z.y));
  return {copysign(x, z.x), choose(is_upright, copysign(pi / 2, z.y), y)};
}

Point complex_proj(Point z) {
  const Condition is_infinity = is_infinite(z.x) | is_infinite(z.y);
  return {choose(is_infinity, HUGE_VAL, z.x), choose(is_infinity, copysign(0, z.y), z.y)};
}

Point complex_pow(Point z, Point power) {
  const Complex product = complex_product(z.x.builder(), power.parts(), complex_log(z).parts());
  const Point result = complex_exp({z.x.with(product.real), z.x.with(product.imaginary)});
  const Condition is_one = (power.x == 0) & (power.y == 0);
  return {choose(is_one, 1, result.x), choose(is_one, 0, result.y)};
}

using PointFunction = Point (*)(Point);

/// An odd function's counterpart on the other axis: sin for sinh, or asinh for asin.
template <PointFunction Function> Point mirrored(Point z) {
  return Function(z.swapped()).swapped();
}

PointFunction unary_complex_function(llvm::StringRef name) {
  return llvm::StringSwitch<PointFunction>(name)
      .Case("cexp", complex_exp)
      .Case("cexp10", complex_exp10)
      .Case("clog", complex_log)
      .Case("clog10", complex_log10)
      .Case("csqrt", complex_sqrt)
      .Case("cproj", complex_proj)
      .Case("csinh", complex_sinh)
      .Case("ccosh", complex_cosh)
      .Case("ctanh", complex_tanh)
      .Case("csin", mirrored<complex_sinh>)
      .Case(
          "ccos", +[](Point z) { return complex_cosh({-z.y, z.x}); })
      .Case("ctan", mirrored<complex_tanh>)
      .Case("casin", complex_asin)
      .Case("cacos", complex_acos)
      .Case("catan", mirrored<complex_atanh>)
      .Case("casinh", mirrored<complex_asin>)
      .Case("cacosh", complex_acosh)
      .Case("catanh", complex_atanh)
      .Default(nullptr);
}

} // namespace

/// Complex arguments come through pointers, and a complex result goes through the first.
Outcome import_complex(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  Type* type = name.consume_back("f") || name.ends_with("sc3") ? b.getFloatTy() : b.getDoubleTy();
  const auto part = [&](std::size_t index, unsigned which) {
    return b.CreateConstInBoundsGEP1_32(type, op.pointer(index), which);
  };
  const auto argument = [&](std::size_t index) {
    return Point{{b, b.CreateLoad(type, part(index, 0))}, {b, b.CreateLoad(type, part(index, 1))}};
  };
  const auto scalars = [&](std::size_t first) {
    return Point{real_argument(op, first, type), real_argument(op, first + 1, type)};
  };
  const auto give = [&](Complex result) {
    b.CreateStore(result.real, part(0, 0));
    return b.CreateStore(result.imaginary, part(0, 1));
  };

  if (const PointFunction function = unary_complex_function(name))
    return give(function(argument(1)).parts());
  if (name == "cpow") return give(complex_pow(argument(1), argument(2)).parts());
  if (name == "__mulsc3" || name == "__muldc3")
    return give(complex_product(b, scalars(1).parts(), scalars(3).parts()));
  if (name == "__divsc3" || name == "__divdc3")
    return give(complex_quotient(b, scalars(1).parts(), scalars(3).parts()));
  if (name == "cpolar") {
    const auto [size, angle] = scalars(1);
    return give(
        Point{size * math("cos", angle), size * choose(angle == 0, angle, math("sin", angle))}
            .parts());
  }
  if (name == "creal") return argument(0).x.value();
  if (name == "cimag") return argument(0).y.value();
  if (name != "cabs" && name != "carg") return std::nullopt;
  const Point z = argument(0);
  return math(name == "cabs" ? "hypot" : "atan2", z.y, z.x).value();
}

} // namespace specfold::spirv_to_llvm
