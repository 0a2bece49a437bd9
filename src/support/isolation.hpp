#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace specfold {

struct IsolationLimits {
  std::size_t stack_size;
  std::chrono::seconds processor_time;
};

/// Runs `work` where a crash cannot end the host, and waits for it as if it were a call: it shares
/// the caller's memory, `fork` waits for it, and what it throws is thrown here. It has none of the
/// host's open files but the standard three.
///
/// If `work` does not finish, this returns why, as a clause. After a crash its memory is lost, and
/// past its time it is left to run. So it must own what it uses, and hold no lock that others need.
std::optional<std::string> run_isolated(const IsolationLimits& limits, std::function<void()> work);

} // namespace specfold
