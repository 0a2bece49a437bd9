#pragma once

#include <chrono>
#include <cstddef>

namespace specfold::backend::cpu::tuning {

using namespace std::chrono_literals;

/// Work that takes less than this is not worth handing to another thread: waking one costs as much.
inline constexpr std::chrono::nanoseconds tiny_work = 8us;
/// A launch's time is trusted once this many like it in a row have been measured.
inline constexpr unsigned launches_to_trust = 4;
/// How long an idle thread spins before it sleeps: enough to bridge a caller's next submission.
inline constexpr std::chrono::nanoseconds spin_time = 100us;
/// How often the stand-in looks for work that no caller is waiting for, and for how many idle
/// looks it goes on.
inline constexpr std::chrono::nanoseconds stand_in_period = 1ms;
inline constexpr unsigned stand_in_patience = 20;
/// A thread claims this fraction of what is left of a range.
inline constexpr unsigned claims_per_range = 8;
/// Unless the work is brief, it also claims at most this fraction of a thread's share: most of the
/// time may lie in a few neighbouring groups.
inline constexpr unsigned claims_per_share = 64;
inline constexpr std::chrono::nanoseconds brief_work = 200us;

/// Fills and copies are shared out in blocks of this size; one block or less is tiny work.
inline constexpr std::size_t transfer_block = std::size_t{64} << 10;
/// A thread frees scratch memory larger than this after each launch.
inline constexpr std::size_t max_kept_scratch = std::size_t{32} << 20;
inline constexpr std::size_t local_memory_bytes = std::size_t{16} << 20;

} // namespace specfold::backend::cpu::tuning
