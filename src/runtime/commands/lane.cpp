#include "runtime/commands/lane.hpp"

#include "runtime/commands/tuning.hpp"
#include "runtime/profile/recording.hpp"

namespace specfold::runtime {

Lane::Lane(const Device& device, const QueueOptions& options)
    : profiling_(options.profiling), in_flight_(std::make_shared<InFlight>(device)),
      queue_(create_recorded_queue(backend_of(device), options)) {}

bool Lane::device_follows(const Command& cause) {
  const backend::EventPtr event = cause.event();
  return event && queue_->can_follow(*event);
}

Commands Lane::blockers_among(Causes causes) {
  Commands blockers;
  for (const CommandPtr& cause : causes)
    if (!cause->known_ended() && !device_follows(*cause) && !cause->has_ended())
      blockers.push_back(cause);
  return blockers;
}

bool Lane::is_clear_for(Causes causes) {
  if (has_backlog() || (!causes.empty() && !blockers_among(causes).empty())) return false;
  const backend::EventPtr room = queue_->crowded();
  return !room || room->wait(tuning::pause_for_room);
}

/// Makes the next command wait for those causes that the device can follow. Returns the first
/// failure that is known by now.
std::exception_ptr Lane::follow(Causes causes) {
  for (const CommandPtr& cause : causes)
    if (!cause->known_ended() && device_follows(*cause)) queue_->follow(cause->event());
  return first_failure(causes);
}

/// `in_flight_` holds one reference. Whoever holds another may ask about that command alone.
void Lane::single_out_latest() {
  if (latest_.use_count() <= 1) return;
  const CommandPtr latest = latest_.lock();
  if (const backend::EventPtr event = latest ? latest->event() : nullptr) event->single_out();
}

CommandPtr Lane::submit(const Operation& operation, Causes causes, Uses uses) {
  single_out_latest();
  CommandPtr command;
  if (std::exception_ptr failure = causes.empty() ? nullptr : follow(causes)) {
    command = std::make_shared<Command>(Dependencies{}, profiling_);
    command->submit(queue_->mark(), std::move(failure));
  } else if (backend::EventPtr event = send(operation, *queue_)) {
    command = std::make_shared<Command>(std::move(event), profiling_);
  } else {
    return nullptr;
  }
  in_flight_->record(command, uses);
  latest_ = command;
  return command;
}

CommandPtr Lane::submit_behind_gate(const Operation& operation, Causes causes, Uses uses) {
  const Commands blockers = blockers_among(causes);
  if (blockers.empty()) return submit(operation, causes, uses);
  const auto command = std::make_shared<Command>(dependencies_of_next(causes), profiling_);
  Job open = send_behind_gate(command, operation);
  in_flight_->record(command, uses);
  latest_with_causes_ = command;
  when_all_ended(blockers, std::move(open));
  return command;
}

/// The command counts as queued, and the gate stays closed, until the result has run.
Job Lane::send_behind_gate(const CommandPtr& command, const Operation& operation) {
  single_out_latest();
  std::shared_ptr<void> gate = queue_->shared_stream()->hold();
  const bool has_failed = follow(command->dependencies().causes) != nullptr;
  const backend::EventPtr event = has_failed ? queue_->mark() : send(operation, *queue_);
  event->single_out();
  return [command, event, gate = std::move(gate)] {
    command->submit(event, first_failure(command->dependencies().causes));
  };
}

CommandPtr Lane::latest_held() const {
  CommandPtr command = latest_with_causes_.lock();
  return command && !command->is_submitted() ? command : nullptr;
}

Dependencies Lane::dependencies_of_next(Causes causes) const {
  Dependencies dependencies{{causes.begin(), causes.end()}, {}};
  // The lane keeps the order. This link lets `waits_for_caller` see what holds a command back.
  if (CommandPtr earlier = latest_held()) dependencies.earlier.push_back(std::move(earlier));
  return dependencies;
}

void Lane::hold(const CommandPtr& command, KeptOperation operation, Uses uses) {
  if (!command->dependencies().causes.empty()) latest_with_causes_ = command;
  backlog_.push_back({command, std::move(operation)});
  in_flight_->record(command, uses);
}

Commands Lane::advance() {
  for (unsigned i = 0; i < tuning::dispatch_batch && has_backlog(); ++i) {
    Commands blockers = blockers_among(backlog_.front().command->dependencies().causes);
    if (!blockers.empty()) return blockers;
    if (backend::EventPtr room = queue_->crowded())
      return {std::make_shared<Command>(std::move(room), false)};
    send_first({});
  }
  return {};
}

void Lane::flush() {
  while (has_backlog()) send_first(blockers_among(backlog_.front().command->dependencies().causes));
}

void Lane::send_first(const Commands& blockers) {
  auto& [command, operation] = backlog_.front();
  try {
    if (blockers.empty()) {
      single_out_latest();
      const std::exception_ptr failure = follow(command->dependencies().causes);
      command->submit(failure ? queue_->mark() : send(operation.get(), *queue_), failure);
    } else {
      when_all_ended(blockers, send_behind_gate(command, operation.get()));
    }
  } catch (...) {
    // It must still end after the commands before it.
    const CommandPtr latest = latest_.lock();
    command->submit(latest ? latest->event() : nullptr, std::current_exception());
  }
  latest_ = command;
  backlog_.pop_front();
}

void Lane::drop_backlog() {
  for (const Held& held : backlog_) held.command->forget_dependencies();
  backlog_.clear();
}

} // namespace specfold::runtime
