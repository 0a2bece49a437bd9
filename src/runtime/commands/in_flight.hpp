#pragma once

#include "runtime/access.hpp"
#include "runtime/commands/command.hpp"

#include <deque>

namespace specfold::runtime {

/// What a command needs until it ends.
struct Uses {
  std::span<const Value> values{}; ///< The memory among them.
  const std::shared_ptr<SpecializedKernel>* kernel = nullptr;
};

/// Keeps alive what the unfinished commands of one lane use, and remembers their failures. It lets
/// go only on a caller's thread and with no lock held, because the owner of wrapped memory may run
/// any code. Safe from any thread.
class InFlight : public std::enable_shared_from_this<InFlight> {
public:
  /// Counts the commands that have been recorded.
  using Serial = std::uint64_t;

  explicit InFlight(Device device) : device_(std::move(device)) {}

  const Device& device() const { return device_; }

  /// Commands are recorded in the order in which they end.
  void record(const CommandPtr& command, Uses uses);
  Serial recorded() const { return recorded_.load(std::memory_order_acquire); }
  std::size_t size() const {
    const Serial released = released_;
    return recorded_ - released;
  }
  /// Null when there is none.
  CommandPtr last() const;

  /// The commands up to this one have ended.
  void release_through(Serial serial);
  /// Lets go of whatever has ended.
  void trim();
  /// For a caller that has queued a command: trims if it is time, and pauses one that is far ahead.
  void keep_up() {
    if (trim_due_.load(std::memory_order_relaxed)) trim_and_pace();
  }

  /// The first among the commands released since the last call.
  std::exception_ptr take_failure();

  /// Lets go of what recorded commands used, if their recordings are gone.
  static void release_recordings();

private:
  struct Held {
    Serial command;
    std::shared_ptr<const void> object;
  };

  CommandPtr at(Serial serial) const;
  void trim_and_pace();

  const Device device_;
  std::atomic<Serial> recorded_ = 0;
  std::atomic<Serial> released_ = 0;
  std::atomic<bool> trim_due_;
  std::atomic<bool> failed_;

  mutable ForkSafeMutex mutex_;
  std::deque<CommandPtr> commands_;
  std::deque<Held> held_;
  std::size_t weight_since_trim_ = 0;
  std::exception_ptr failure_;
};

/// Throws `errc::runtime` in a forked child that cannot use the command's device.
void check_usable(const Command& command);

/// Whether the command ended in time. If so, lets go of what it and those before it used.
bool wait_and_release(const Command& command, const Deadline& deadline);

} // namespace specfold::runtime
