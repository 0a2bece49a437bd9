#pragma once

#include "runtime/commands/host_event.hpp"
#include "runtime/commands/waiting.hpp"
#include "runtime/commands/workers.hpp"

namespace specfold::runtime {

class Command;
class InFlight;
using CommandPtr = std::shared_ptr<Command>;
using Commands = std::vector<CommandPtr>;

/// What a queued command waits for.
struct Dependencies {
  Commands causes;  ///< Their failure is the command's.
  Commands earlier; ///< They only have to end.
};

/// What an `Event` refers to. A command is first queued, if it must be held on the host, and then
/// submitted: from there on the back end's event speaks for it. Safe from any thread.
class Command : public std::enable_shared_from_this<Command> {
public:
  /// One that is submitted already.
  Command(backend::EventPtr event, bool timed) : event_(std::move(event)), timed_(timed) {}
  Command(Dependencies dependencies, bool timed);

  /// Ends the queued stage. With a `failure`, `event` only marks when the command counts as ended.
  void submit(backend::EventPtr event, std::exception_ptr failure);
  /// Those of a queued command.
  Dependencies dependencies() const;
  void forget_dependencies();

  bool is_submitted() const { return !queued_ || queued_->stage.known_ended(); }
  /// Null while the command is queued, and for one that its submitter ran.
  backend::EventPtr event() const { return is_submitted() ? event_ : nullptr; }
  bool known_ended() const { return is_submitted() && (!event_ || event_->known_ended()); }
  bool has_ended() const;
  /// Whether it ended in time.
  bool wait(const Deadline& deadline) const;
  void wait_until_submitted() const;
  EventStatus status() const;

  /// What is known to have gone wrong so far.
  std::exception_ptr failure() const;
  bool is_timed() const { return timed_; }

  /// `job` runs on one of `workers`.
  void when_submitted(Workers& workers, Job job);
  void when_started(Workers& workers, Job job);
  void when_ended(Workers& workers, Job job);

  /// The list that keeps alive what the command uses, and its place there. Set before submission.
  std::shared_ptr<InFlight> origin;
  std::uint64_t serial = 0;
  /// Where the times start, for the last piece of a timed launch.
  CommandPtr first_piece;

private:
  struct Queued {
    HostEvent stage;
    Dependencies dependencies;
  };

  using Notify = void (backend::Event::*)(std::function<void()>);
  void when(Notify notify, Workers& workers, Job job);

  const std::unique_ptr<Queued> queued_;
  backend::EventPtr event_;
  const bool timed_;
};

std::exception_ptr first_failure(std::span<const CommandPtr> commands);

/// `job` runs on the dispatcher, even when there is nothing to wait for.
void when_all_ended(std::span<const CommandPtr> commands, Job job);
void when_all_ended(const Dependencies& dependencies, Job job);

/// Whether any of `commands` waits, however indirectly, for a user event or for the host task that
/// is calling. Waiting for it here might never end.
bool waits_for_caller(Commands commands);
/// Throws `errc::invalid` if any of `commands` waits for the host task that is calling.
void refuse_to_wait_for_own_task(Commands commands);

} // namespace specfold::runtime
