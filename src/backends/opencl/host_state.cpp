#include "backends/opencl/host_state.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>

namespace specfold::backend::opencl {
namespace {

/// Khronos's loader cuts the first two at their colons, in place, so that a child process would
/// find only the first driver. PoCL sets the last. All others are left to the host's threads.
constexpr std::array changed_variables{"OCL_ICD_FILENAMES", "OPENCL_LAYERS", "HWLOC_PLUGINS_PATH"};

/// A driver installs these only once, for all its users in the process. PoCL survives an integer
/// division by zero through the first, and reports its state on request through the second.
constexpr std::array drivers_signals{SIGFPE, SIGUSR2};

struct sigaction action_of(int signal) {
  struct sigaction action{};
  sigaction(signal, nullptr, &action);
  return action;
}

std::optional<std::string> value_of(const char* variable) {
  const char* value = std::getenv(variable);
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

} // namespace

KeepHostState::KeepHostState() {
  for (int signal = 1; signal < NSIG; ++signal) actions_[signal] = action_of(signal);
  pthread_sigmask(SIG_SETMASK, nullptr, &mask_);
  sigaltstack(nullptr, &stack_);
  for (const char* variable : changed_variables) variables_.push_back(value_of(variable));
}

KeepHostState::~KeepHostState() {
  restore_handlers();
  restore_variables();
  sigaltstack(&stack_, nullptr);
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

void KeepHostState::restore_handlers() const {
  // A driver's LLVM gives one handler to every signal that ends a process, only to tidy up.
  const auto crash_handler = action_of(SIGSEGV).sa_handler;
  for (int signal = 1; signal < NSIG; ++signal) {
    const auto before = actions_[signal].sa_handler;
    const auto now = action_of(signal).sa_handler;
    const bool is_drivers = before == SIG_DFL && now != crash_handler &&
                            std::ranges::count(drivers_signals, signal) != 0;
    if (now != before && !is_drivers) sigaction(signal, &actions_[signal], nullptr);
  }
}

void KeepHostState::restore_variables() const {
  for (std::size_t i = 0; i < changed_variables.size(); ++i) {
    const std::optional<std::string>& before = variables_[i];
    const char* now = std::getenv(changed_variables[i]);
    if (before && (now == nullptr || *before != now))
      setenv(changed_variables[i], before->c_str(), /*replace=*/1);
    else if (!before && now != nullptr)
      unsetenv(changed_variables[i]);
  }
}

} // namespace specfold::backend::opencl
