#pragma once

#include <chrono>
#include <cstdint>

namespace specfold {

/// Nanoseconds on the host's steady clock, as events report them.
inline std::uint64_t
host_time(std::chrono::steady_clock::time_point time = std::chrono::steady_clock::now()) {
  return std::chrono::nanoseconds(time.time_since_epoch()).count();
}

} // namespace specfold
