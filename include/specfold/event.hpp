#pragma once

#include "specfold/device.hpp"

#include <chrono>

namespace specfold {

namespace backend {
class Event;
} // namespace backend

namespace runtime {
class InFlight;
} // namespace runtime

/// Nanoseconds on one clock for each device.
struct EventTimes {
  std::uint64_t submitted = 0;
  std::uint64_t started = 0;
  std::uint64_t ended = 0;
};

/// The completion of one command. Safe to share between threads.
class SPECFOLD_API Event {
public:
  /// An event that is already complete.
  Event() = default;

  /// Throws what went wrong in the command.
  void wait() const;
  /// As `wait`, but gives up and returns false after `timeout`.
  bool wait_for(std::chrono::nanoseconds timeout) const;
  bool is_complete() const;

  /// Waits first. Throws `errc::profiling` unless the queue was made with `profiling`.
  EventTimes times() const;

private:
  friend detail::Access;
  Event(std::shared_ptr<backend::Event> impl, std::shared_ptr<runtime::InFlight> origin)
      : impl_(std::move(impl)), origin_(std::move(origin)) {}

  std::shared_ptr<backend::Event> impl_;
  std::shared_ptr<runtime::InFlight> origin_;
};

} // namespace specfold
