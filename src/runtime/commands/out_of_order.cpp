// How an out-of-order schedule finds each command a lane.

#include "program/convert.hpp"
#include "runtime/commands/schedule.hpp"

#include <algorithm>
#include <utility>

namespace specfold::runtime {
namespace {

std::vector<Value> memory_among(std::span<const Value> values) {
  std::vector<Value> memory;
  for (const Value& value : values) {
    program::for_each_leaf(value, [&](const Value& leaf) {
      if (std::holds_alternative<Memory>(leaf.held()) || std::holds_alternative<Image>(leaf.held()))
        memory.push_back(leaf);
    });
  }
  return memory;
}

} // namespace

CommandPtr Schedule::place(const Operation& operation, Dependencies dependencies, Uses uses) {
  if (barrier_ && barrier_->known_ended()) barrier_ = nullptr;
  if (barrier_) dependencies.earlier.push_back(barrier_);
  if (Lane* lane = lane_for(dependencies))
    return append(*lane, operation, dependencies.causes, uses);

  auto command = std::make_shared<Command>(dependencies, options_.profiling);
  const std::uint64_t number = next_waiting_++;
  waiting_.emplace(number, Waiting{command, KeptOperation(operation), memory_among(uses.values),
                                   uses.kernel != nullptr ? *uses.kernel : nullptr});
  when_all_ended(dependencies, [self = shared_from_this(), number] {
    const auto locked = self->lock();
    self->release_from_waiting(number);
  });
  return command;
}

/// The previous such marker stands for all before it, or a run of them would take quadratic time.
CommandPtr Schedule::place_after_all() {
  const std::uint64_t previous = std::exchange(latest_after_all_, next_waiting_);
  return place(Mark{}, {{}, last_commands(previous)}, {});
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

void Schedule::release_from_waiting(std::uint64_t number) {
  Lane& lane = least_busy_lane();
  const bool is_advancing = lane.has_backlog();
  const auto entry = waiting_.find(number);
  Waiting& waiting = entry->second;
  lane.hold(waiting.command, std::move(waiting.operation), {waiting.memory, &waiting.kernel});
  waiting_.erase(entry); // Before the command can end, so that we never hold the last reference.
  if (!is_advancing) advance(lane);
}

} // namespace specfold::runtime
