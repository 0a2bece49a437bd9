#pragma once

#include <chrono>
#include <cstddef>

namespace specfold::runtime::tuning {

using namespace std::chrono_literals;

/// Asking a driver what has ended costs as much as a launch. So a queue asks once in this many
/// commands, or sooner when they hold this much memory.
inline constexpr std::size_t commands_between_trims = 64;
inline constexpr std::size_t bytes_between_trims = std::size_t{64} << 20;

/// To keep memory flat in a loop of launches, a caller pauses at each trim once it is this far
/// ahead of a device that is making progress, or `commands_far_ahead` of any. No command is waited
/// for: a pause lasts at most `pause` for each `commands_ahead` in flight.
inline constexpr std::size_t commands_ahead = 16384;
inline constexpr std::size_t commands_far_ahead = 16 * commands_ahead;
inline constexpr std::chrono::nanoseconds pause = 20ms;
/// A busy driver makes room within this time, and a backlog on the host would cost more.
inline constexpr std::chrono::nanoseconds pause_for_room = 1ms;

/// The dispatcher submits this many held commands of one queue before it turns to others.
inline constexpr unsigned dispatch_batch = 64;
/// The in-order queues behind an out-of-order one. CUDA has as many channels to a device.
inline constexpr std::size_t lanes = 8;
/// Host tasks may block, so this is a bound on threads rather than a count of cores.
inline constexpr unsigned task_threads = 64;

/// Prompt to a person at a keyboard, and too seldom to cost anything.
inline constexpr std::chrono::nanoseconds interruption_period = 50ms;

} // namespace specfold::runtime::tuning
