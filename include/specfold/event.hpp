#pragma once

#include "specfold/device.hpp"

#include <chrono>
#include <exception>
#include <functional>

namespace specfold {

namespace runtime {
class Command;
} // namespace runtime

/// Nanoseconds on one clock for each device.
struct EventTimes {
  std::uint64_t submitted = 0;
  std::uint64_t started = 0;
  std::uint64_t ended = 0;
};

/// A status only moves down this list, and may skip steps. A command has *ended* in the last two.
enum class EventStatus : std::uint8_t {
  queued,    ///< Held on the host, for what it depends on.
  submitted, ///< Handed to the device.
  running,
  complete,
  failed,
};

SPECFOLD_API std::string_view to_string(EventStatus status) noexcept;

/// The progress of one command. Safe to share between threads.
class SPECFOLD_API Event {
public:
  /// Callbacks run one at a time on a thread of ours. They may queue commands and end user events,
  /// but one that waits holds up the others. What they throw is ignored.
  using Callback = std::function<void(const Event&)>;

  /// An event that is already complete.
  Event() = default;

  /// Throws what went wrong in the command, or in one that it depends on.
  void wait() const;
  /// As `wait`, but gives up and returns false after `timeout`.
  bool wait_for(std::chrono::nanoseconds timeout) const;
  /// Whether the command has ended, well or badly.
  bool is_complete() const;
  EventStatus status() const;

  /// Calls `callback` once, when the command is no longer queued.
  void when_submitted(Callback callback) const;
  /// Calls `callback` once, when the command is seen to be running, or has ended.
  void when_started(Callback callback) const;
  /// Calls `callback` once, when the command is complete or has failed.
  void when_ended(Callback callback) const;

  /// Waits first. Throws `errc::profiling` unless the queue was made with `profiling`.
  EventTimes times() const;

protected:
  friend detail::Access;
  explicit Event(std::shared_ptr<runtime::Command> impl) : impl_(std::move(impl)) {}

private:
  std::shared_ptr<runtime::Command> impl_;
};

/// An event that the program ends, once. It fails if its last `UserEvent` handle goes before that.
class SPECFOLD_API UserEvent : public Event {
public:
  UserEvent();

  /// Both throw `errc::invalid` if the event has already ended.
  void complete() const;
  /// Its dependants do not run, and waits throw `errc::runtime` with `reason`.
  void fail(std::string_view reason) const;

private:
  class Promise;
  explicit UserEvent(std::shared_ptr<Promise> promise);

  std::shared_ptr<Promise> promise_;
};

/// While one of these lives, every wait on its thread asks `requested` about 20 times a second, and
/// throws `errc::runtime` when the answer is yes. A queue's destructor just stops waiting. The
/// commands go on, and keep their memory alive.
class SPECFOLD_API Interruption {
public:
  Interruption() noexcept;
  virtual ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  virtual bool requested() = 0;

private:
  Interruption* outer_;
};

} // namespace specfold
