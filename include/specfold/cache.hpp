#pragma once

#include "specfold/export.h"

#include <chrono>
#include <cstdint>

namespace specfold {

/// Counts since the process began.
struct CacheStatistics {
  std::uint64_t memory_hits = 0;
  std::uint64_t disk_hits = 0;
  std::uint64_t misses = 0; ///< Each is one compilation of one kernel.
  std::chrono::nanoseconds compile_time{};
};

SPECFOLD_API CacheStatistics cache_statistics();

} // namespace specfold
