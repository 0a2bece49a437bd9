#pragma once

#include "specfold/export.h"

#include <chrono>
#include <cstdint>
#include <filesystem>

namespace specfold {

/// Counts since the process began. Drafts and variants are left out.
struct CacheStatistics {
  std::uint64_t memory_hits = 0;
  std::uint64_t disk_hits = 0;
  std::uint64_t misses = 0; ///< Each is one compilation of one kernel.
  std::chrono::nanoseconds compile_time{};
};

SPECFOLD_API CacheStatistics cache_statistics();

struct DiskCacheInfo {
  std::filesystem::path folder; ///< Empty when the cache is off.
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t max_bytes = 0;
};

SPECFOLD_API DiskCacheInfo disk_cache_info();
/// Safe while other processes use the cache. Throws `errc::runtime` if an entry cannot be removed.
SPECFOLD_API void clear_disk_cache();

} // namespace specfold
