#include "runtime/commands/in_flight.hpp"

#include "program/convert.hpp"
#include "specfold/error.hpp"

#include <algorithm>

namespace specfold::runtime {
namespace {

using namespace std::chrono_literals;

// Asking a driver what has finished costs as much as a launch. So it is done once in 64 commands,
// and sooner when they hold much memory.
constexpr std::size_t weight_between_trims = std::size_t{64} << 20;
constexpr std::size_t weight_of_command = weight_between_trims / 64;
constexpr std::size_t max_commands = 16384;

struct Registry {
  ForkSafeMutex mutex;
  std::vector<std::weak_ptr<InFlight>> queues;
};

Registry& registry = *new Registry;

} // namespace

std::shared_ptr<InFlight> InFlight::create(Device device, bool profiling) {
  std::shared_ptr<InFlight> created(new InFlight(std::move(device), profiling));
  const std::scoped_lock lock(registry.mutex);
  std::erase_if(registry.queues, [](const auto& queue) { return queue.expired(); });
  registry.queues.push_back(created);
  return created;
}

void InFlight::drain_all(const Device& device) {
  std::unique_lock lock(registry.mutex);
  const std::vector<std::weak_ptr<InFlight>> queues = registry.queues;
  lock.unlock();
  for (const auto& weak : queues) {
    const std::shared_ptr<InFlight> queue = weak.lock();
    if (!queue || queue->device() != device) continue;
    const Serial count = queue->recorded();
    if (queue->completes(count, std::nullopt)) queue->release(count);
  }
}

bool InFlight::record(const backend::EventPtr& event, std::shared_ptr<const void> kernel,
                      std::span<const Value> arguments) {
  const std::scoped_lock lock(mutex_);
  const Serial serial = recorded_.load(std::memory_order_relaxed);
  events_.push_back(event);
  recorded_.store(serial + 1, std::memory_order_release);
  weight_since_trim_ += weight_of_command;
  if (kernel) held_.push_back({serial, std::move(kernel)});
  for (const Value& argument : arguments) {
    program::for_each_leaf(argument, [&](const Value& leaf) {
      if (const auto* memory = std::get_if<Memory>(&leaf.held())) {
        held_.push_back({serial, Access::impl(*memory)});
        weight_since_trim_ += memory->size();
      }
    });
  }
  if (weight_since_trim_ < weight_between_trims || events_.size() == 1) return false;
  weight_since_trim_ = 0;
  return true;
}

void InFlight::release(Serial count) {
  while (released_.load(std::memory_order_acquire) < count) {
    std::array<std::shared_ptr<const void>, 16> batch; // Destroyed after the lock is.
    const std::scoped_lock lock(mutex_);
    const auto due = [&] { return !held_.empty() && held_.front().command < count; };
    for (std::size_t i = 0; i < batch.size() && due(); ++i) {
      batch[i] = std::move(held_.front().object);
      held_.pop_front();
    }
    if (due()) continue;
    for (; released_ < count; ++released_) events_.pop_front();
  }
}

void InFlight::release_through(const backend::Event& event) {
  if (released_.load(std::memory_order_acquire) == recorded()) return;
  // Searching from both ends finds the usual cases, the oldest and the newest, at once.
  constexpr std::size_t reach = 8;
  Serial count = 0;
  {
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < std::min(reach, events_.size()); ++i) {
      if (events_[i].get() == &event) count = released_ + i + 1;
      if (events_[events_.size() - 1 - i].get() == &event) count = recorded_ - i;
    }
  }
  if (count != 0)
    release(count);
  else
    trim();
}

bool InFlight::completes(Serial count, backend::Timeout timeout) {
  std::unique_lock lock(mutex_);
  if (count <= released_) return true;
  const backend::EventPtr event = events_[count - 1 - released_];
  lock.unlock();
  try {
    return event->wait(timeout);
  } catch (const Error&) {
    return true; // The queue reports it.
  }
}

void InFlight::trim() {
  Serial complete = released_;
  Serial most = recorded();
  if (most - complete > max_commands) {
    complete = most - (max_commands / 2);
    completes(complete, std::nullopt);
  }
  // The oldest is asked first: when the device is the slower side, that is the only question.
  for (Serial probe = complete + 1; complete < most; probe = most - ((most - complete) / 2)) {
    if (completes(probe, 0ns))
      complete = probe;
    else
      most = probe - 1;
  }
  release(complete);
}

} // namespace specfold::runtime
