#pragma once

// The numbers that steer the search for a kernel's fastest variant.

#include <chrono>
#include <cstddef>

namespace specfold::runtime::tuning {

// Watching launches

/// Timing a launch costs a few microseconds, so one is timed for about this much running.
inline constexpr std::chrono::nanoseconds time_between_samples = std::chrono::milliseconds(4);
inline constexpr unsigned max_launches_between_samples = 4096;
/// A caller may be far ahead of its device. This bounds the launches that a loser gets meanwhile.
inline constexpr std::size_t max_unread_samples = 8;
/// While that many are unread, asking the device at every launch would only cost time.
inline constexpr unsigned launches_between_polls = 8;
/// A value is folded once this many samples in a row have had it, over half of the time used.
inline constexpr unsigned samples_to_be_steady = 3;
/// A larger struct holds a table, which is indexed at run time.
inline constexpr std::size_t max_folded_leaves = 64;

// Searching

/// The time of a shorter launch is that of launching, which no variant changes.
inline constexpr std::chrono::nanoseconds min_launch_time = std::chrono::microseconds(10);
/// What a compilation is expected to take if the first code came from a cache.
inline constexpr std::chrono::nanoseconds min_compile_time = std::chrono::milliseconds(10);
/// For one first code. Each stays loaded, since launches in flight may be using it.
inline constexpr std::size_t max_tried_variants = 48;
/// Each is checked at every launch that those before it do not admit.
inline constexpr std::size_t max_winners = 4;

// Duels

/// A CPU schedules launches shorter than this by what the last four took, so a challenger's first
/// four are not like its champion's.
inline constexpr std::chrono::nanoseconds brief_launch = std::chrono::milliseconds(1);
inline constexpr unsigned brief_warm_ups = 4;
/// Launches are alike if their extents agree in this many leading bits, so within about 6%.
inline constexpr unsigned compared_extent_bits = 5;
/// A challenger wins a pair if it takes less than this of the champion's time.
inline constexpr double winning_ratio = 0.97;
/// Beyond this, a lost pair counts double.
inline constexpr double routed_ratio = 1.5;
/// The lead that decides. Under noise of 20%, a challenger that is 10% slower wins one duel in 100.
inline constexpr int lead_to_win = 6;
inline constexpr int deficit_to_lose = 3;
/// Those that stay level for so long are as good as each other.
inline constexpr unsigned max_pairs = 32;
/// In launches. The program has moved on, or never repeats itself.
inline constexpr unsigned patience_for_a_pair = 512;

} // namespace specfold::runtime::tuning
