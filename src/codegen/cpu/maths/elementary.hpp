#pragma once

// The functions that are worth writing inline. Most need fused multiply-add. They are only as
// accurate as OpenCL asks, and leave rare arguments to `call_library`.

#include "codegen/cpu/maths/lanes.hpp"

namespace specfold::codegen::cpu::maths {

// For float and double.
Lanes exp(Lanes x);
Lanes exp2(Lanes x);
Lanes log(Lanes x);
Lanes log2(Lanes x);
Lanes sin(Lanes x);
Lanes cos(Lanes x);
Lanes tanh(Lanes x);

// For float.
Lanes tan(Lanes x);
Lanes erf(Lanes x);
Lanes erfc(Lanes x);
Lanes pow(Lanes x, Lanes y);

// For any processor.
Lanes rsqrt(Lanes x);
Lanes estimate_rsqrt(Lanes x); ///< Of a float, to 11 bits at least.

/// Adding this rounds a number to a whole one and leaves that in the lowest bits of the sum.
inline double rounding_shift(Lanes x) { return x.by_type(0x1.8p23, 0x1.8p52); }

/// 2^n for a whole n, and a way to scale by it that overflows and underflows as it should.
class PowerOfTwo {
public:
  /// n is the nearest whole number to `x * factor`, and at most twice the largest exponent.
  PowerOfTwo(Lanes x, Operand factor);

  Lanes exponent() const;
  Lanes times(Lanes x) const;

private:
  static double shift_for(Lanes x) { return rounding_shift(x) + 2 * x.exponent_bias(); }

  Lanes shifted_;
};

/// 2^x for |x| <= 1/2.
Lanes exp2_near_zero(Lanes x);

} // namespace specfold::codegen::cpu::maths
