#include "spirv_to_llvm/library/special_functions.hpp"

#include <numbers>

namespace specfold::spirv_to_llvm {
namespace {

using std::numbers::inv_pi;
using std::numbers::inv_sqrtpi;

/// From here on, the asymptotic series reach the precision of a double.
constexpr double asymptotic_start = 25;
constexpr int asymptotic_terms = 20;

template <std::size_t N> using Reals = std::array<Real, N>;

/// `state = step(turn, state)` for each turn from 0 to below `turns`, an i32. The first element of
/// `state` must be a value.
template <std::size_t N, class Step>
Reals<N> iterate(Value* turns, Reals<N> state, const Step& step) {
  const Real model = state[0];
  Builder& b = model.builder();
  const auto pack = [&](const Reals<N>& parts) {
    return generate(b, llvm::FixedVectorType::get(b.getDoubleTy(), N),
                    [&](unsigned index) { return parts[index].like(model).value(); });
  };
  const auto unpack = [&](Value* vector) {
    for (unsigned index = 0; index < N; ++index) state[index] = {b, component(b, vector, index)};
    return state;
  };
  return unpack(emit_loop(b, b.getInt32(0), turns, b.getInt32(1), pack(state),
                          [&](Value* turn, Value* vector) {
                            const Real number(b, b.CreateUIToFP(turn, b.getDoubleTy()));
                            return pack(step(number, unpack(vector)));
                          }));
}

/// The z >= 0 whose erf is `centre` and whose erfc is `tail`; only the smaller needs to be exact.
Real solve_erf(Real centre, Real tail) {
  // Winitzki's approximation is good to three digits, and each of Newton's steps doubles them.
  constexpr double shape = 0.147;
  const Condition is_central = centre < 0.5;
  const Real logarithm =
      choose(is_central, math("log1p", -centre * centre), math("log", tail * (2 - tail)));
  const Real middle = 2 * inv_pi / shape + 0.5 * logarithm;
  const Real guess = sqrt(abs(sqrt(middle * middle - logarithm / shape) - middle));
  const auto step = [&](Real /*turn*/, Reals<1> state) {
    const Real z = state[0];
    const Real scaled = scaled_erfc(z);
    const Real on_erf = (centre - math("erf", z)) * math("exp", z * z);
    const Real on_log_erfc = (math("log", scaled) - fma(z, z, math("log", tail))) * scaled;
    return Reals<1>{z + choose(is_central, on_erf, on_log_erfc) * (0.5 / inv_sqrtpi)};
  };
  const Real z = iterate<1>(centre.builder().getInt32(4), {guess}, step)[0];
  return choose(tail == 0, HUGE_VAL, z);
}

/// The sums of the even and of the odd terms of Hankel's series, in `square` = ±1/x².
Reals<2> hankel_sums(int order, Real x, Real square) {
  std::array<double, asymptotic_terms> terms{1};
  for (int k = 1; k < asymptotic_terms; ++k)
    terms[k] = terms[k - 1] * ((4 * order * order) - ((2 * k - 1) * (2 * k - 1))) / (8 * k);
  Reals<2> sums{0, 0};
  for (int k = asymptotic_terms - 1; k >= 0; --k) sums[k % 2] = sums[k % 2] * square + terms[k];
  return {sums[0], sums[1] / x};
}

/// J(k) / J(k - 1), from the same for k + 1.
Real bessel_ratio(Real k, Real x, Real next) {
  const Real divisor = 2 * k - x * next;
  return x / choose(divisor == 0, 0x1p-500, divisor);
}

/// Both kinds, of orders 0 and 1, for x >= 0.
struct Cylinder {
  Reals<2> j, y;
};

/// Miller's recurrence gives each J relative to J0, and Neumann's series give Y from them.
Cylinder near_cylinder(Real x) {
  constexpr int pairs = 34;
  const auto step = [&](Real turn, Reals<4> state) {
    // The sums are over the orders from 2k + 2, and relative to the J of that order.
    const auto [ratio, unit, even, odd] = state;
    const Real k = pairs - 1 - turn;
    const Real upper = bessel_ratio(2 * k + 2, x, ratio);
    const Real lower = bessel_ratio(2 * k + 1, x, upper);
    const Real both = upper * lower;
    const Condition is_last = k == 0;
    return Reals<4>{lower, 2 + both * unit, choose(is_last, 0, 1 / k) - both * even,
                    choose(is_last, 0, lower * (2 * k + 1) / (k * (k + 1))) - both * odd};
  };
  const auto [ratio, unit, even, odd] =
      iterate<4>(x.builder().getInt32(pairs), {Real(0).like(x), 0, 0, 0}, step);
  const Real j0 = 1 / (unit - 1);
  const Real j1 = j0 * ratio;
  const Real logarithm = math("log", x) + (std::numbers::egamma - std::numbers::ln2);
  return {{j0, j1},
          {2 * inv_pi * (logarithm - 2 * even) * j0,
           choose(x == 0, -HUGE_VAL, 2 * inv_pi * ((logarithm - 1) * j1 - odd * j0 - j0 / x))}};
}

Cylinder cylinder(Real x) {
  Cylinder result = near_cylinder(x);
  const Real amplitude = inv_sqrtpi / sqrt(x);
  const Real sine = math("sin", x);
  const Real cosine = math("cos", x);
  // Of x - (2 order + 1) π/4, times √2.
  const Reals<2> cosines{cosine + sine, sine - cosine};
  const Reals<2> sines{sine - cosine, -(sine + cosine)};
  for (const int order : {0, 1}) {
    const auto [p, q] = hankel_sums(order, x, -1 / (x * x));
    const auto merge = [&](Real& near, Real far) {
      near = choose(x > asymptotic_start, choose(is_infinite(x), 0, amplitude * far), near);
    };
    merge(result.j[order], p * cosines[order] - q * sines[order]);
    merge(result.y[order], p * sines[order] + q * cosines[order]);
  }
  return result;
}

Value* natural_order(Builder& b, Value* order) {
  return b.CreateSelect(b.CreateIsNeg(order), b.getInt32(0), order);
}

/// From orders 0 and 1 upward, which is stable for Y, and for J while the order is under x.
Real climb(Value* order, Real x, Reals<2> start) {
  Builder& b = x.builder();
  const auto step = [&](Real turn, Reals<2> state) {
    const Real next = 2 * (turn + 1) / x * state[1] - state[0];
    return Reals<2>{state[1], choose(is_infinite(state[1]), state[1], next)};
  };
  return iterate<2>(natural_order(b, order), start, step)[0];
}

/// J as a product of ratios, which converge from any start that is far enough above the order.
Real descend(Value* order, Real x, Reals<2> start) {
  Builder& b = x.builder();
  const Real n(b, b.CreateUIToFP(natural_order(b, order), b.getDoubleTy()));
  Value* turns = b.CreateFPToUI((n + 20 + 6 * sqrt(n)).value(), b.getInt32Ty());
  const Real top(b, b.CreateUIToFP(turns, b.getDoubleTy()));
  const auto step = [&](Real turn, Reals<2> state) {
    const Real k = top - turn;
    const Real ratio = bessel_ratio(k, x, state[0]);
    return Reals<2>{ratio, choose((k > n) | (k == 1), state[1], state[1] * ratio)};
  };
  const auto [first, rest] = iterate<2>(turns, {Real(0).like(x), 1}, step);
  return choose(abs(start[0]) > abs(start[1]), start[0] * first, start[1]) * rest;
}

} // namespace

Real scaled_erfc(Real x) {
  const Real square = x * x;
  const Real near = math("exp", square) * math("erfc", x) * (1 + fma(x, x, -square));
  Real series = 1;
  for (int odd = 15; odd > 0; odd -= 2) series = 1 - series * (0.5 * odd / square);
  return choose(x > asymptotic_start, series * inv_sqrtpi / x, choose(x < -27, HUGE_VAL, near));
}

Real inverse_erf(Real x) { return copysign(solve_erf(abs(x), 1 - abs(x)), x); }

Real inverse_erfc(Real x) {
  return copysign(solve_erf(abs(1 - x), choose(x > 1, 2 - x, x)), 1 - x);
}

Real normal_distribution(Real x) {
  constexpr double factor = -std::numbers::sqrt2 / 2;
  constexpr double rest_of_factor = 4.8336466567264567e-17;
  const Real z = x * factor;
  // Far out, erfc magnifies the error of its argument by 2z.
  const Real error = fma(x, factor, -z) + x * rest_of_factor;
  return 0.5 * math("erfc", z) * choose((z > 1) & (z < 30), 1 - 2 * z * error, 1);
}

Real bessel_i(int order, Real x) {
  constexpr int terms = 42;
  const Real a = abs(x);
  const auto step = [&](Real turn, Reals<1> sum) {
    const Real k = terms - turn;
    return Reals<1>{1 + sum[0] * (0.25 * a * a) / (k * (k + order))};
  };
  const Real series = iterate<1>(x.builder().getInt32(terms), {Real(1).like(x)}, step)[0];
  const auto [even, odd] = hankel_sums(order, a, 1 / (a * a));
  const Real root = math("exp", 0.5 * a);
  const Real far = root * ((even - odd) / sqrt(2 * std::numbers::pi * a)) * root;
  const Real size = choose(a > asymptotic_start, choose(is_infinite(root), root, far),
                           order == 0 ? series : 0.5 * a * series);
  return order == 0 ? size : copysign(size, x);
}

Real bessel_j(Value* order, Real x) {
  Builder& b = x.builder();
  const Real a = abs(x);
  const Reals<2> start = cylinder(a).j;
  const Real n(b, b.CreateSIToFP(order, b.getDoubleTy()));
  const Real j = choose((n < 2) | (n < a), climb(order, a, start), descend(order, a, start));
  const Condition is_odd{&b, b.CreateTrunc(order, b.getInt1Ty())};
  return choose(n < 0, NAN, choose(is_odd, j * copysign(1, x), j));
}

Real bessel_y(Value* order, Real x) {
  const Condition is_negative{&x.builder(), x.builder().CreateIsNeg(order)};
  return choose(is_negative | (x < 0), NAN, climb(order, x, cylinder(abs(x)).y));
}

} // namespace specfold::spirv_to_llvm
