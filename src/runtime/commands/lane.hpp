#pragma once

#include "runtime/commands/in_flight.hpp"
#include "runtime/commands/operation.hpp"

namespace specfold::runtime {

/// A back end's in-order queue, and the backlog of commands that cannot be given to it yet.
/// Its `Schedule` calls it from one thread at a time.
class Lane {
public:
  using Causes = std::span<const CommandPtr>;

  Lane(const Device& device, const QueueOptions& options);

  backend::Queue& queue() const { return *queue_; }
  /// Safe from any thread.
  InFlight& in_flight() const { return *in_flight_; }

  bool has_backlog() const { return !backlog_.empty(); }
  /// The latest command that is still held for its causes, if any.
  CommandPtr latest_held() const;
  /// Whether nothing stands between a command with these causes and the device.
  bool is_clear_for(Causes causes);

  /// For a lane that is clear. Null if the command has already run.
  CommandPtr submit(const Operation& operation, Causes causes, Uses uses);
  /// For a shared stream, whose other users count on finding the command there. The stream itself
  /// is made to wait, so the command runs even if one of its causes then fails.
  CommandPtr submit_behind_gate(const Operation& operation, Causes causes, Uses uses);

  /// The dependencies to make a command with before it is held.
  Dependencies dependencies_of_next(Causes causes) const;
  void hold(const CommandPtr& command, KeptOperation operation, Uses uses);
  /// Submits some of the backlog, and returns what must end before it can go on.
  Commands advance();
  /// For a stream that has become shared: submits the whole backlog, behind gates where need be.
  void flush();

  /// The child of a fork has no dispatcher to work off the parent's backlog.
  void drop_backlog();

private:
  struct Held {
    CommandPtr command;
    KeptOperation operation;
  };

  Commands blockers_among(Causes causes);
  bool device_follows(const Command& cause);
  std::exception_ptr follow(Causes causes);
  void single_out_latest();
  Job send_behind_gate(const CommandPtr& command, const Operation& operation);
  void send_first(const Commands& blockers);

  const bool profiling_;
  const std::shared_ptr<InFlight> in_flight_;
  const std::unique_ptr<backend::Queue> queue_;
  std::deque<Held> backlog_;
  std::weak_ptr<Command> latest_;             ///< The last that was submitted.
  std::weak_ptr<Command> latest_with_causes_; ///< The last such that was held.
};

} // namespace specfold::runtime
