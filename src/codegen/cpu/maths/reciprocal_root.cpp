#include "codegen/cpu/maths/elementary.hpp"

#include <llvm/IR/IntrinsicsX86.h>

namespace specfold::codegen::cpu::maths {

using namespace llvm;

Lanes estimate_rsqrt(Lanes x) {
  if (!x.simd().is_x86) return rsqrt(x);
  IRBuilderBase& builder = x.builder();
  return by_registers(x, [&](ArrayRef<Value*> part) {
    switch (x.simd().bits) {
    case 128: return builder.CreateIntrinsic(Intrinsic::x86_sse_rsqrt_ps, part);
    case 256: return builder.CreateIntrinsic(Intrinsic::x86_avx_rsqrt_ps_256, part);
    default:
      return builder.CreateIntrinsic(Intrinsic::x86_avx512_rsqrt14_ps_512,
                                     {part.front(), part.front(), builder.getInt16(0xffff)});
    }
  });
}

Lanes rsqrt(Lanes x) {
  // Before AVX-512 the estimate has 11 bits and takes subnormal numbers for zero. Making up for
  // both costs as much as dividing.
  if (x.is_double() || x.simd().bits < 512) return x.constant(1) / sqrt(x);

  const Lanes estimate = estimate_rsqrt(x);
  const Lanes shortfall = fma(-(x * estimate), estimate, 1);
  // That is NaN for zero and infinity, whose estimates are exact.
  return select(shortfall.equals(shortfall), fma(estimate * 0.5, shortfall, estimate), estimate);
}

} // namespace specfold::codegen::cpu::maths
