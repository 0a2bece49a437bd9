#pragma once

#include <cfenv>

namespace specfold {

/// The calling thread may flush denormals, round otherwise or trap. While this lives it does none
/// of that, and then it has its own modes and flags back.
class DefaultFloatEnvironment {
public:
  DefaultFloatEnvironment() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&saved_); }

private:
  std::fenv_t saved_{};
};

} // namespace specfold
