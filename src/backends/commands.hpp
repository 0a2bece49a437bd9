#pragma once

// How a back end runs commands: it takes them in order, and says when each has ended. Statuses,
// callbacks, host tasks, user events and out-of-order queues are the runtime's.

#include "specfold/queue.hpp"

namespace specfold::backend {

class Executable;
class Stopwatch;

using Extents = std::array<std::uint64_t, 3>;
/// No value means for ever; zero only polls.
using Timeout = std::optional<std::chrono::nanoseconds>;

/// Unused dimensions have size 1 and offset 0; no size is zero.
struct Launch {
  const Executable* executable = nullptr;
  std::span<const std::byte> arguments; ///< A `codegen::ArgumentBlock`; valid during the call only.
  Extents global_size{1, 1, 1};
  Extents group_size{1, 1, 1};
  Extents offset{};
  unsigned dimensions = 1;
  std::size_t local_argument_bytes = 0;   ///< Where the last `Local` argument ends.
  bool submitter_may_run = true;          ///< If that is sooner than handing it to another thread.
  std::shared_ptr<Stopwatch> stopwatch{}; ///< Seldom set: it is told how long the launch takes.
};

struct Fill {
  std::byte* to = nullptr;
  std::size_t bytes = 0;              ///< A non-zero multiple of the pattern's length.
  std::span<const std::byte> pattern; ///< Valid during the call only.
};

/// Either side may be ordinary host memory.
struct Copy {
  std::byte* to = nullptr;
  const std::byte* from = nullptr;
  Box box; ///< No size or pitch is zero. Rows that touch on both sides are already one.

  std::size_t rows() const { return box.height * box.depth; }
  std::byte* row_to(std::size_t row) const { return to + offset(row, box.to); }
  const std::byte* row_from(std::size_t row) const { return from + offset(row, box.from); }

private:
  std::size_t offset(std::size_t row, const Pitches& pitches) const {
    return (row / box.height * pitches.slice) + (row % box.height * pitches.row);
  }
};

/// The end of one command. Safe from any thread, and valid after its queue is gone.
class Event {
public:
  virtual ~Event() = default;

  /// Whether the command ended in time. Throws only if it is not allowed to wait now.
  virtual bool wait(Timeout timeout) = 0;
  /// True only if the command has ended and finding that out is free: no call to a driver.
  virtual bool known_ended() const noexcept = 0;
  virtual bool started() = 0;
  /// Calls `listener` when the command has ended, on any thread. Listeners are quick, and do not
  /// call the back end.
  virtual void notify(std::function<void()> listener) = 0;
  /// Likewise when the command has started, or at the latest when it has ended.
  virtual void notify_start(std::function<void()> listener) { notify(std::move(listener)); }

  /// These two are for a command that has ended; `times` only if its queue is profiling.
  virtual std::exception_ptr failure() = 0;
  virtual EventTimes times() = 0;

  /// Another command is about to follow, and a wait for this one must not take that in.
  virtual void single_out() {}
  /// For a command that was recorded to be run later, an object that lives while it still may be.
  virtual std::shared_ptr<const void> recording() const { return nullptr; }
};

/// Null stands for a command that its submitter has run, with nothing to report.
using EventPtr = std::shared_ptr<Event>;

/// The native side of a queue on which other libraries may put work too.
class SharedStream {
public:
  virtual ~SharedStream() = default;

  /// Ends with all that is on the stream now. May be called beside a submission.
  virtual EventPtr tail() = 0;
  /// Holds back all later work, for as long as the result lives.
  virtual std::shared_ptr<void> hold() = 0;
  /// Orders this stream after, or before, another one of the device.
  virtual void follow_stream(std::uintptr_t other) = 0;
  virtual void precede_stream(std::uintptr_t other) = 0;
};

/// In order and asynchronous; a failure does not stop later commands. The runtime calls it from one
/// thread at a time, and destroys it only when it is idle.
class Queue {
public:
  virtual ~Queue() = default;

  virtual EventPtr launch(const Launch& launch) = 0;
  virtual EventPtr fill(const Fill& fill) = 0;
  virtual EventPtr copy(const Copy& copy) = 0;
  /// A command that does nothing.
  virtual EventPtr mark() = 0;

  /// Whether the device can itself hold a command until `event` ends, and not run it if that fails.
  /// Otherwise the runtime waits on the host.
  virtual bool can_follow(const Event& event) = 0;
  /// Makes the next command depend on `event`.
  virtual void follow(const EventPtr& event) = 0;

  /// If the driver would block on one more command, an event whose end makes room.
  virtual EventPtr crowded() { return nullptr; }
  /// Whether the driver would block on this copy, which `is_next` if nothing else is to come first.
  virtual bool blocks(const Copy& /*copy*/, bool /*is_next*/) { return false; }

  virtual std::uintptr_t native_handle() const = 0;
  virtual SharedStream* shared_stream() { return nullptr; }
};

} // namespace specfold::backend
