#pragma once

#include <cfenv>
#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace specfold::backend::cpu {

/// While it lives, this thread rounds to the nearest, keeps subnormals and traps nothing. Then the
/// thread has its own modes and flags back.
class DefaultFloatModes {
public:
  DefaultFloatModes(const DefaultFloatModes&) = delete;
  DefaultFloatModes& operator=(const DefaultFloatModes&) = delete;

#if defined(__x86_64__)
  // <cfenv> would also save the x87 unit, which kernels never use and which takes longer than a
  // tiny launch.
  DefaultFloatModes() {
    constexpr unsigned flags = _MM_EXCEPT_MASK;
    if ((saved_ & ~flags) != _MM_MASK_MASK) _mm_setcsr(_MM_MASK_MASK);
  }

  ~DefaultFloatModes() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }

private:
  unsigned saved_ = _mm_getcsr();
#else
  DefaultFloatModes() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }

  ~DefaultFloatModes() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_;
#endif
};

} // namespace specfold::backend::cpu
