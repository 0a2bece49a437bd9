#include "runtime/commands/command.hpp"

#include "support/fail.hpp"

#include <unordered_set>
#include <utility>

namespace specfold::runtime {
namespace {

/// Guards the dependencies of all commands. Only held commands have any.
ForkSafeMutex& dependencies_mutex = *new ForkSafeMutex;

void append_all(Commands& to, const Dependencies& dependencies) {
  to.insert(to.end(), dependencies.causes.begin(), dependencies.causes.end());
  to.insert(to.end(), dependencies.earlier.begin(), dependencies.earlier.end());
}

/// Whether one of `commands`, or of all that they wait for, is on the host and `matches`.
bool leads_to(Commands commands, bool (*matches)(const HostEvent&)) {
  for (std::unordered_set<CommandPtr> seen; !commands.empty();) {
    const CommandPtr command = std::move(commands.back());
    commands.pop_back();
    if (!seen.insert(command).second) continue;
    append_all(commands, command->dependencies());
    const auto on_host = std::dynamic_pointer_cast<HostEvent>(command->event());
    if (on_host && matches(*on_host)) return true;
  }
  return false;
}

} // namespace

Command::Command(Dependencies dependencies, bool timed)
    : queued_(std::make_unique<Queued>()), timed_(timed) {
  Workers::dispatcher(); // If there is no thread for it, the command is refused.
  queued_->dependencies = std::move(dependencies);
}

void Command::submit(backend::EventPtr event, std::exception_ptr failure) {
  event_ = std::move(event);
  forget_dependencies();
  queued_->stage.end(std::move(failure));
}

Dependencies Command::dependencies() const {
  if (!queued_) return {};
  const std::scoped_lock lock(dependencies_mutex);
  return queued_->dependencies;
}

void Command::forget_dependencies() {
  Dependencies forgotten; // Destroyed after the lock is.
  const std::scoped_lock lock(dependencies_mutex);
  std::swap(forgotten, queued_->dependencies);
}

bool Command::has_ended() const {
  return is_submitted() && (!event_ || event_->wait(std::chrono::nanoseconds::zero()));
}

bool Command::wait(const Deadline& deadline) const {
  return (!queued_ || deadline.await(queued_->stage)) && (!event_ || deadline.await(*event_));
}

void Command::wait_until_submitted() const {
  if (queued_) Deadline::never().await(queued_->stage);
}

EventStatus Command::status() const {
  if (!is_submitted()) return EventStatus::queued;
  if (has_ended()) return failure() ? EventStatus::failed : EventStatus::complete;
  return event_->started() ? EventStatus::running : EventStatus::submitted;
}

std::exception_ptr Command::failure() const {
  if (!is_submitted()) return nullptr;
  if (std::exception_ptr inherited = queued_ ? queued_->stage.failure() : nullptr) return inherited;
  return event_ && event_->known_ended() ? event_->failure() : nullptr;
}

void Command::when_submitted(Workers& workers, Job job) {
  if (is_submitted()) return workers.post(std::move(job));
  queued_->stage.notify(
      [&workers, job = std::move(job)]() mutable { workers.post(std::move(job)); });
}

void Command::when_started(Workers& workers, Job job) {
  when(&backend::Event::notify_start, workers, std::move(job));
}

void Command::when_ended(Workers& workers, Job job) {
  when(&backend::Event::notify, workers, std::move(job));
}

void Command::when(Notify notify, Workers& workers, Job job) {
  if (!is_submitted()) {
    auto again = [self = shared_from_this(), notify, &workers, job = std::move(job)]() mutable {
      self->when(notify, workers, std::move(job));
    };
    return when_submitted(Workers::dispatcher(), std::move(again));
  }
  if (known_ended()) return workers.post(std::move(job));
  std::invoke(notify, event_,
              [&workers, job = std::move(job)]() mutable { workers.post(std::move(job)); });
}

std::exception_ptr first_failure(std::span<const CommandPtr> commands) {
  for (const CommandPtr& command : commands)
    if (std::exception_ptr failure = command->failure()) return failure;
  return nullptr;
}

void when_all_ended(std::span<const CommandPtr> commands, Job job) {
  Workers& dispatcher = Workers::dispatcher();
  if (commands.empty()) return dispatcher.post(std::move(job));
  if (commands.size() == 1) return commands[0]->when_ended(dispatcher, std::move(job));

  struct Countdown {
    std::size_t left; // Only the dispatcher counts.
    Job job;
  };
  const auto countdown = std::make_shared<Countdown>(commands.size(), std::move(job));
  for (const CommandPtr& command : commands) {
    command->when_ended(dispatcher, [countdown] {
      if (--countdown->left == 0) std::exchange(countdown->job, nullptr)();
    });
  }
}

void when_all_ended(const Dependencies& dependencies, Job job) {
  Commands all;
  append_all(all, dependencies);
  std::erase_if(all, [](const CommandPtr& command) { return command->known_ended(); });
  when_all_ended(all, std::move(job));
}

bool waits_for_caller(Commands commands) {
  return leads_to(std::move(commands), [](const HostEvent& event) {
    return event.awaits_user() || &event == HostEvent::of_running_task();
  });
}

void refuse_to_wait_for_own_task(Commands commands) {
  const auto is_own = [](const HostEvent& event) { return &event == HostEvent::of_running_task(); };
  if (leads_to(std::move(commands), is_own))
    fail(errc::invalid, "a host task cannot wait for its own queue, or for what comes after it");
}

} // namespace specfold::runtime
