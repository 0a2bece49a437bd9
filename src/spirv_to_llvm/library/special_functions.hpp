#pragma once

// Functions of one double, from their series and recurrences. They favour brevity over speed.

#include "spirv_to_llvm/library/real.hpp"

namespace specfold::spirv_to_llvm {

/// exp(x²) erfc(x).
Real scaled_erfc(Real x);
Real inverse_erf(Real x);
Real inverse_erfc(Real x);
/// The distribution function of the standard normal distribution.
Real normal_distribution(Real x);

/// `order` is 0 or 1.
Real bessel_i(int order, Real x);
// `order` is an i32, and a negative one gives a NaN. Near a zero only the absolute error is small.
Real bessel_j(Value* order, Real x);
Real bessel_y(Value* order, Real x);

} // namespace specfold::spirv_to_llvm
