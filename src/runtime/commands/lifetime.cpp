// How schedules begin and end.

#include "runtime/commands/schedule.hpp"

#include <algorithm>
#include <utility>

namespace specfold::runtime {
namespace {

struct Schedules {
  ForkSafeMutex mutex;
  std::vector<std::weak_ptr<Schedule>> open;
  /// Those that lost their last handle, and could not wait for their commands.
  std::vector<std::shared_ptr<Schedule>> orphans;
  std::atomic<bool> has_orphans;
};

Schedules& schedules = *new Schedules;

void keep_for_ever(std::shared_ptr<Schedule> schedule) {
  static auto& kept = *new std::vector<std::shared_ptr<Schedule>>;
  const std::scoped_lock lock(schedules.mutex);
  kept.push_back(std::move(schedule));
}

std::vector<std::weak_ptr<Schedule>> all_schedules() {
  const std::scoped_lock lock(schedules.mutex);
  std::vector<std::weak_ptr<Schedule>> all = schedules.open;
  all.insert(all.end(), schedules.orphans.begin(), schedules.orphans.end());
  return all;
}

} // namespace

std::shared_ptr<Schedule> Schedule::open(const Device& device, const QueueOptions& options) {
  tidy();
  auto schedule = std::make_shared<Schedule>(device, options);
  // Jobs on the dispatcher keep a schedule alive, but only its handles keep it open.
  std::shared_ptr<Schedule> handle(
      schedule.get(), [schedule](Schedule*) mutable { std::exchange(schedule, nullptr)->close(); });
  const std::scoped_lock lock(schedules.mutex);
  std::erase_if(schedules.open, [](const auto& other) { return other.expired(); });
  schedules.open.push_back(handle);
  return handle;
}

void Schedule::close() noexcept {
  if (Access::impl(device_)->lost_to_fork()) return keep_for_ever(shared_from_this());
  try {
    const Commands last = unfinished();
    // An orphan is asked about later, when a stream that it was lent may be gone.
    for (const CommandPtr& command : last)
      if (const backend::EventPtr event = command->event()) event->single_out();
    if (!waits_for_caller(last)) wait_for_all(Deadline::never());
  } catch (const Interrupted&) { // NOLINT(bugprone-empty-catch): it becomes an orphan.
  } catch (const Error&) {
    // Its stream is being captured, and may be gone by the time that we could ask again.
    if (!unfinished().empty()) keep_for_ever(shared_from_this());
    return;
  }
  if (is_done()) return tidy();
  const std::scoped_lock lock(schedules.mutex);
  schedules.orphans.push_back(shared_from_this());
  schedules.has_orphans = true;
}

/// Lets go of what has ended, and says whether that was all.
bool Schedule::is_done() {
  if (Access::impl(device_)->lost_to_fork()) return false;
  for (const auto& lane : lanes()) lane->in_flight().trim();
  return unfinished().empty();
}

void Schedule::tidy() {
  InFlight::release_recordings();
  if (!schedules.has_orphans.load(std::memory_order_relaxed)) return;
  std::unique_lock lock(schedules.mutex);
  std::vector<std::shared_ptr<Schedule>> orphans = std::exchange(schedules.orphans, {});
  lock.unlock();
  std::erase_if(orphans, [](const auto& orphan) { return orphan->is_done(); });
  lock.lock();
  std::ranges::move(orphans, std::back_inserter(schedules.orphans));
  schedules.has_orphans = !schedules.orphans.empty();
}

/// Waits for the commands so far, but for those that wait for the caller, which it gives back.
Commands Schedule::drain() {
  Commands stuck;
  for (const CommandPtr& last : unfinished()) {
    if (waits_for_caller({last}))
      stuck.push_back(last);
    else
      last->wait(Deadline::never());
  }
  is_done();
  return stuck;
}

void Schedule::drain_all(const Device& device) {
  for (const auto& weak : all_schedules())
    if (const auto schedule = weak.lock(); schedule && schedule->device() == device)
      schedule->drain();
  tidy();
}

void Schedule::outlast_commands(const Memory& memory) {
  for (const auto& weak : all_schedules()) {
    const std::shared_ptr<Schedule> schedule = weak.lock();
    if (!schedule || Access::impl(schedule->device())->lost_to_fork() ||
        !can_reach(schedule->device(), memory))
      continue;
    for (const CommandPtr& stuck : schedule->drain())
      stuck->when_ended(Workers::callbacks(), [memory] {});
  }
  tidy();
}

} // namespace specfold::runtime
