#pragma once

#include "support/float_environment.hpp"

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

namespace specfold::backend::opencl {

/// Loaders and drivers change the process as they start. This puts back the host's signal handlers
/// and environment, and the calling thread's signal mask, signal stack and floating-point modes.
class KeepHostState {
public:
  KeepHostState();
  KeepHostState(const KeepHostState&) = delete;
  KeepHostState& operator=(const KeepHostState&) = delete;
  ~KeepHostState();

private:
  void restore_handlers() const;
  void restore_variables() const;

  DefaultFloatEnvironment float_environment_;
  std::array<struct sigaction, NSIG> actions_{};
  sigset_t mask_{};
  stack_t stack_{};
  std::vector<std::optional<std::string>> variables_;
};

} // namespace specfold::backend::opencl
