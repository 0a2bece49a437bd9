#pragma once

#include <cstddef>
#include <string>

namespace specfold {

/// The least of the affinity mask, the cgroup's quota and `SPECFOLD_THREADS`. Throws
/// `errc::invalid` when that variable is not a positive number.
unsigned usable_threads();

/// The least of the machine's memory and the cgroup's limit.
std::size_t usable_memory_bytes();
std::size_t last_level_cache_bytes();
std::size_t cache_line_bytes();
/// The highest, or else the present one, or else zero.
unsigned clock_mhz();

/// A field of /proc/cpuinfo, such as "model name"; empty where there is none.
std::string processor_field(std::string_view field);

} // namespace specfold
