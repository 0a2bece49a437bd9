#pragma once

#include "runtime/access.hpp"

#include <atomic>
#include <deque>

namespace specfold::runtime {

/// Keeps alive what the unfinished commands of one queue use. It lets go only on a caller's thread
/// and with no lock held, because the owner of wrapped memory may run any code.
class InFlight {
public:
  /// Counts the commands that have been recorded.
  using Serial = std::uint64_t;

  static std::shared_ptr<InFlight> create(Device device, bool profiling);
  /// Waits for the commands of every queue of `device`, and lets go.
  static void drain_all(const Device& device);

  const Device& device() const { return device_; }
  bool profiling() const { return profiling_; }

  /// Commands are recorded in the queue's order. Returns whether it is time to `trim`.
  bool record(const backend::EventPtr& event, std::shared_ptr<const void> kernel,
              std::span<const Value> arguments);
  Serial recorded() const { return recorded_.load(std::memory_order_acquire); }

  /// The first `count` commands are complete.
  void release(Serial count);
  /// `event`, and so every command before it, is complete.
  void release_through(const backend::Event& event);
  /// Lets go of what is complete, and waits if the caller has run too far ahead of the device.
  void trim();

private:
  InFlight(Device device, bool profiling) : device_(std::move(device)), profiling_(profiling) {}

  /// Whether the first `count` commands complete in time.
  bool completes(Serial count, backend::Timeout timeout);

  struct Held {
    Serial command;
    std::shared_ptr<const void> object;
  };

  const Device device_;
  const bool profiling_;

  ForkSafeMutex mutex_;
  std::deque<backend::EventPtr> events_; ///< Of the commands from `released_` on.
  std::deque<Held> held_;
  std::atomic<Serial> recorded_;
  std::atomic<Serial> released_;
  std::size_t weight_since_trim_ = 0;
};

} // namespace specfold::runtime
