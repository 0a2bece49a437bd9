#include "runtime/commands/schedule.hpp"

#include "runtime/background.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::runtime {
namespace {

/// A command that runs `task` on one of `tasks`. They also destroy a task that does not run, since
/// that may be a user's code too.
CommandPtr start_host_task(Workers& tasks, Job task, const Dependencies& dependencies, bool timed) {
  auto command = std::make_shared<Command>(dependencies, timed);
  when_all_ended(dependencies, [&tasks, command, task = std::move(task)]() mutable {
    const auto event = std::make_shared<HostEvent>();
    command->submit(event, first_failure(command->dependencies().causes));
    tasks.post([event, runs = !command->failure(), task = std::move(task)] {
      if (runs)
        event->run(task);
      else
        event->end();
    });
  });
  return command;
}

void copy_now(const Device& device, const backend::Copy& copy) {
  const auto queue = backend_of(device).create_queue({});
  const backend::EventPtr event = queue->copy(copy);
  event->wait(std::nullopt);
  if (const std::exception_ptr failure = event->failure()) std::rethrow_exception(failure);
}

} // namespace

Schedule::Schedule(const Device& device, const QueueOptions& options)
    : device_(device), options_(options), lanes_{std::make_unique<Lane>(device, options)},
      shared_(options.cuda_stream.has_value()) {
  if (!shared_) return;
  stream_of(*lanes_[0]);
  if (options.out_of_order)
    fail(errc::invalid, "a queue on a given CUDA stream cannot run out of order");
}

backend::SharedStream& Schedule::stream_of(const Lane& lane) const {
  backend::SharedStream* stream = lane.queue().shared_stream();
  if (stream == nullptr)
    fail(errc::backend_mismatch, "{} cannot submit to a CUDA stream", device_.info().id);
  return *stream;
}

std::uintptr_t Schedule::native_handle() {
  share();
  return lanes_[0]->queue().native_handle();
}

void Schedule::share() {
  Lane& lane = *lanes_[0];
  if (shared_ || options_.out_of_order || lane.queue().shared_stream() == nullptr) return;
  let_code_load();
  const auto locked = lock();
  if (!Access::impl(device_)->lost_to_fork()) lane.flush();
  shared_ = true;
}

void Schedule::let_code_load() const {
  if (Access::impl(device_)->loads_only_when_idle()) wait_for_background(Errand::first_code);
}

std::unique_lock<ForkSafeMutex> Schedule::lock() {
  std::unique_lock lock(mutex_);
  if (generation_ != process_generation()) {
    generation_ = process_generation();
    // The parent's held commands have failed here. A lane reports that, and lets go for them.
    for (auto& [number, waiting] : waiting_) {
      waiting.command->forget_dependencies();
      lanes_[0]->in_flight().record(waiting.command, {waiting.memory, &waiting.kernel});
    }
    waiting_.clear();
    for (const auto& lane : lanes()) lane->drop_backlog();
  }
  return lock;
}

template <class Add> Event Schedule::add(After after, const Add& add) {
  backend_of(device_);
  Commands causes;
  for (const Event& event : after) {
    const CommandPtr& cause = Access::impl(event);
    if (!cause) continue;
    check_usable(*cause);
    causes.push_back(cause);
  }
  if (shared_) let_code_load(); // The stream may have to wait for the host.

  auto locked = lock();
  // A command that its submitter runs ends after all that its lane had.
  const InFlight::Serial earlier = lanes_[0]->in_flight().recorded();
  CommandPtr command = add(std::move(causes));
  locked.unlock();

  if (!command && !options_.out_of_order) lanes_[0]->in_flight().release_through(earlier);
  for (const auto& lane : lanes()) lane->in_flight().keep_up();
  return Access::make<Event>(std::move(command));
}

Event Schedule::enqueue(const Operation& operation, After after, Uses uses) {
  return add(after, [&](Commands causes) {
    if (const auto* copy = std::get_if<backend::Copy>(&operation);
        copy && must_copy_aside(*copy, causes))
      return add_host_task(
          Workers::copies(), [device = device_, copy = *copy] { copy_now(device, copy); },
          std::move(causes), uses);
    if (!options_.out_of_order) return append(*lanes_[0], operation, causes, uses);
    return place(operation, {std::move(causes), {}}, uses);
  });
}

/// Whether the driver would block on the copy, and another thread can make it instead.
bool Schedule::must_copy_aside(const backend::Copy& copy, const Commands& causes) const {
  const Lane& first = *lanes_[0];
  const CommandPtr held = first.latest_held();
  const bool is_next = !options_.out_of_order && !first.has_backlog() && !held &&
                       std::ranges::all_of(causes, &Command::known_ended);
  if (!shared_) return first.queue().blocks(copy, is_next);
  Commands ahead = causes;
  if (held) ahead.push_back(held);
  if (waits_for_caller(std::move(ahead)) && first.queue().blocks(copy, is_next))
    fail(errc::invalid, "copy: on a shared stream, pageable memory cannot wait for a user event; "
                        "use host memory");
  return false;
}

Event Schedule::host_task(Job task, After after) {
  // Should it be refused, the task is destroyed here, with no lock held.
  const auto kept = std::make_shared<Job>(std::move(task));
  const auto run = [kept] { (*kept)(); };
  return add(after, [&](Commands causes) {
    return add_host_task(Workers::tasks(), run, std::move(causes), {});
  });
}

Event Schedule::marker(After after, bool holds_later_commands) {
  return add(after, [&](Commands causes) {
    if (!options_.out_of_order) return append(*lanes_[0], Mark{}, causes, {});
    CommandPtr marker =
        after.empty() ? place_after_all() : place(Mark{}, {std::move(causes), {}}, {});
    if (holds_later_commands) barrier_ = marker;
    return marker;
  });
}

/// The task belongs to no lane. Marks before and after it give it its place among the commands.
CommandPtr Schedule::add_host_task(Workers& workers, Job task, Commands causes, Uses uses) {
  Dependencies dependencies{std::move(causes), {}};
  CommandPtr before = options_.out_of_order ? barrier_ : append(*lanes_[0], Mark{}, {}, {});
  if (before) dependencies.earlier.push_back(std::move(before));
  if (shared_) stream_of(*lanes_[0]).hold(); // Throws if the stream cannot wait for the host now.
  CommandPtr command = start_host_task(workers, std::move(task), dependencies, options_.profiling);
  if (options_.out_of_order)
    place(Mark{}, {{command}, {}}, uses);
  else
    append(*lanes_[0], Mark{}, {&command, 1}, uses);
  return command;
}

CommandPtr Schedule::append(Lane& lane, const Operation& operation, Lane::Causes causes,
                            Uses uses) {
  if (shared_.load(std::memory_order_relaxed))
    return lane.submit_behind_gate(operation, causes, uses);
  if (lane.is_clear_for(causes)) return lane.submit(operation, causes, uses);

  auto command = std::make_shared<Command>(lane.dependencies_of_next(causes), options_.profiling);
  const bool is_advancing = lane.has_backlog();
  lane.hold(command, KeptOperation(operation), uses);
  if (!is_advancing) advance(lane);
  return command;
}

/// While a lane has a backlog, exactly one call of this is on its way.
void Schedule::advance(Lane& lane) {
  const Commands blockers = lane.advance();
  if (!lane.has_backlog()) return;
  when_all_ended(blockers, [self = shared_from_this(), &lane] {
    const auto locked = self->lock();
    self->advance(lane);
  });
}

/// When these have ended, so have all commands so far.
Commands Schedule::last_commands(std::uint64_t first_waiting) const {
  Commands commands;
  for (const auto& lane : lanes())
    for (const CommandPtr& command : {lane->latest_held(), lane->in_flight().last()})
      if (command) commands.push_back(command);
  for (auto entry = waiting_.lower_bound(first_waiting); entry != waiting_.end(); ++entry)
    commands.push_back(entry->second.command);
  return commands;
}

Commands Schedule::unfinished() {
  const auto locked = lock();
  return last_commands();
}

void Schedule::follow_stream(std::uintptr_t stream) {
  share();
  add({}, [&](const Commands&) {
    Lane& first = *lanes_[0];
    stream_of(first).follow_stream(stream);
    if (!options_.out_of_order) return append(first, Mark{}, {}, {});
    return barrier_ = place(Mark{}, {{}, {append(first, Mark{}, {}, {})}}, {});
  });
}

void Schedule::precede_stream(std::uintptr_t stream) {
  backend_of(device_);
  stream_of(*lanes_[0]);
  if (HostEvent::of_running_task() != nullptr) refuse_to_wait_for_own_task(unfinished());
  share();
  auto locked = lock();
  if (!waiting_.empty() || std::ranges::any_of(lanes(), &Lane::has_backlog)) {
    const Commands held = last_commands();
    locked.unlock();
    for (const CommandPtr& command : held) command->wait_until_submitted();
    locked.lock();
  }
  for (const auto& lane : lanes()) stream_of(*lane).precede_stream(stream);
}

bool Schedule::wait_for_all(const Deadline& deadline) {
  const auto ends = [&](const CommandPtr& last) {
    return !last || wait_and_release(*last, deadline);
  };
  if (options_.out_of_order) return std::ranges::all_of(unfinished(), ends);

  const Lane& lane = *lanes_[0];
  const CommandPtr last = lane.in_flight().last();
  // Another library may have put work on the stream, or made it wait for some.
  backend::SharedStream* stream = lane.queue().shared_stream();
  const backend::EventPtr tail = stream != nullptr ? stream->tail() : nullptr;
  if ((tail && !deadline.await(*tail)) || !ends(last)) return false;
  if (const std::exception_ptr fault = tail ? tail->failure() : nullptr)
    std::rethrow_exception(fault);
  return true;
}

bool Schedule::finish(const Deadline& deadline) {
  backend_of(device_);
  if (HostEvent::of_running_task() != nullptr) refuse_to_wait_for_own_task(unfinished());
  if (!wait_for_all(deadline)) return false;
  tidy();
  std::exception_ptr first;
  for (const auto& lane : lanes())
    if (std::exception_ptr failure = lane->in_flight().take_failure(); failure && !first)
      first = std::move(failure);
  if (first) std::rethrow_exception(first);
  return true;
}

} // namespace specfold::runtime
