#include "runtime/commands/schedule.hpp"

#include "program/convert.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::runtime {
namespace {

/// A command that runs `task` on the host. `Workers::tasks` also destroys a task that does not run,
/// since that may be a user's code too.
CommandPtr start_host_task(Job task, const Dependencies& dependencies, bool timed) {
  Workers& tasks = Workers::tasks();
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

std::vector<Value> memory_among(std::span<const Value> values) {
  std::vector<Value> memory;
  for (const Value& value : values) {
    program::for_each_leaf(value, [&](const Value& leaf) {
      if (std::holds_alternative<Memory>(leaf.held())) memory.push_back(leaf);
    });
  }
  return memory;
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
  if (!options_.out_of_order && lanes_[0]->queue().shared_stream() != nullptr) shared_ = true;
}

std::unique_lock<ForkSafeMutex> Schedule::lock() {
  std::unique_lock lock(mutex_);
  if (generation_ != process_generation()) {
    generation_ = process_generation();
    // The parent's held commands have failed here. A lane reports that, and lets go for them.
    for (auto& [command, waiting] : waiting_) {
      command->forget_dependencies();
      lanes_[0]->in_flight().record(command, {waiting.memory, std::move(waiting.kernel)});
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
    const auto* copy = std::get_if<backend::Copy>(&operation);
    Lane& first = *lanes_[0];
    if (copy != nullptr && !shared_ &&
        first.queue().blocks(*copy,
                             !options_.out_of_order && causes.empty() && !first.has_backlog())) {
      const auto copy_and_wait = [device = device_, copy = *copy] {
        const auto queue = backend_of(device).create_queue({});
        const backend::EventPtr event = queue->copy(copy);
        event->wait(std::nullopt);
        if (const std::exception_ptr failure = event->failure()) std::rethrow_exception(failure);
      };
      return add_host_task(copy_and_wait, std::move(causes), std::move(uses));
    }
    if (!options_.out_of_order) return append(first, operation, causes, std::move(uses));
    return place(operation, {std::move(causes), {}}, std::move(uses));
  });
}

Event Schedule::host_task(Job task, After after) {
  // Should it be refused, the task is destroyed here, with no lock held.
  const auto kept = std::make_shared<Job>(std::move(task));
  const auto run = [kept] { (*kept)(); };
  return add(after, [&](Commands causes) { return add_host_task(run, std::move(causes), {}); });
}

Event Schedule::marker(After after, bool holds_later_commands) {
  return add(after, [&](Commands causes) {
    if (!options_.out_of_order) return append(*lanes_[0], Mark{}, causes, {});
    CommandPtr marker =
        place(Mark{}, {std::move(causes), after.empty() ? last_commands() : Commands()}, {});
    if (holds_later_commands) barrier_ = marker;
    return marker;
  });
}

/// The task belongs to no lane. Marks before and after it give it its place among the commands.
CommandPtr Schedule::add_host_task(Job task, Commands causes, Uses uses) {
  Dependencies dependencies{std::move(causes), {}};
  CommandPtr before = options_.out_of_order ? barrier_ : append(*lanes_[0], Mark{}, {}, {});
  if (before) dependencies.earlier.push_back(std::move(before));
  if (shared_) stream_of(*lanes_[0]).hold(); // Throws if the stream cannot wait for the host now.
  CommandPtr command = start_host_task(std::move(task), dependencies, options_.profiling);
  if (options_.out_of_order)
    place(Mark{}, {{command}, {}}, std::move(uses));
  else
    append(*lanes_[0], Mark{}, {&command, 1}, std::move(uses));
  return command;
}

CommandPtr Schedule::append(Lane& lane, const Operation& operation, Lane::Causes causes,
                            Uses uses) {
  if (shared_.load(std::memory_order_relaxed) && !lane.has_backlog())
    return lane.submit_behind_gate(operation, causes, std::move(uses));
  if (lane.is_clear_for(causes)) return lane.submit(operation, causes, std::move(uses));

  auto command = std::make_shared<Command>(lane.dependencies_of_next(causes), options_.profiling);
  const bool is_advancing = lane.has_backlog();
  lane.hold(command, KeptOperation(operation), std::move(uses));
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

CommandPtr Schedule::place(const Operation& operation, Dependencies dependencies, Uses uses) {
  if (barrier_ && barrier_->known_ended()) barrier_ = nullptr;
  if (barrier_) dependencies.earlier.push_back(barrier_);
  if (Lane* lane = lane_for(dependencies))
    return append(*lane, operation, dependencies.causes, std::move(uses));

  auto command = std::make_shared<Command>(dependencies, options_.profiling);
  waiting_.emplace(command, Waiting{KeptOperation(operation), memory_among(uses.values),
                                    std::move(uses.kernel)});
  when_all_ended(dependencies, [self = shared_from_this(), command] {
    const auto locked = self->lock();
    self->release_from_waiting(command);
  });
  return command;
}

/// A lane on which the command holds up nothing for longer than the device takes. A chain of
/// commands stays on one lane, where the device keeps their order.
Lane* Schedule::lane_for(const Dependencies& dependencies) {
  CommandPtr awaited;
  for (const Commands* list : {&dependencies.causes, &dependencies.earlier}) {
    for (const CommandPtr& command : *list) {
      if (command == awaited || command->known_ended()) continue;
      if (awaited) return nullptr;
      awaited = command;
    }
  }
  if (!awaited) return &least_busy_lane();
  for (const auto& lane : lanes())
    if (lane->in_flight().last() == awaited) return lane.get();
  return nullptr;
}

Lane& Schedule::least_busy_lane() {
  for (const auto& lane : lanes())
    if (const CommandPtr last = lane->in_flight().last(); !last || last->has_ended()) return *lane;
  if (lane_count_ < lanes_.size()) {
    try {
      lanes_[lane_count_] = std::make_unique<Lane>(device_, options_);
      return *lanes_[lane_count_++];
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the lanes that we have will do.
    }
  }
  return **std::ranges::min_element(lanes(), {},
                                    [](const auto& lane) { return lane->in_flight().size(); });
}

void Schedule::release_from_waiting(const CommandPtr& command) {
  Lane& lane = least_busy_lane();
  const bool is_advancing = lane.has_backlog();
  const auto entry = waiting_.find(command);
  Waiting& waiting = entry->second;
  lane.hold(command, std::move(waiting.operation), {waiting.memory, std::move(waiting.kernel)});
  waiting_.erase(entry); // Before the command can end, so that we never hold the last reference.
  if (!is_advancing) advance(lane);
}

/// When these have ended, so have all commands so far.
Commands Schedule::last_commands() const {
  Commands commands;
  for (const auto& lane : lanes())
    for (const CommandPtr& command : {lane->latest_held(), lane->in_flight().last()})
      if (command) commands.push_back(command);
  for (const auto& [command, waiting] : waiting_) commands.push_back(command);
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
