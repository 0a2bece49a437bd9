#include "runtime/commands/in_flight.hpp"

#include "program/convert.hpp"
#include "runtime/commands/tuning.hpp"
#include "runtime/memory/allocation.hpp"

#include <algorithm>
#include <list>
#include <utility>

namespace specfold::runtime {
namespace {

/// What commands in other libraries' CUDA graphs use. A graph may run at any time while it lives.
struct Recordings {
  struct Entry {
    std::weak_ptr<const void> recording;
    std::vector<std::shared_ptr<const void>> objects;
  };

  void keep(const std::shared_ptr<const void>& recording, std::shared_ptr<const void> object) {
    const std::scoped_lock lock(mutex);
    if (entries.empty() || entries.back().recording.lock() != recording)
      entries.push_back({recording, {}});
    entries.back().objects.push_back(std::move(object));
    any = true;
  }

  std::atomic<bool> any;
  ForkSafeMutex mutex;
  std::list<Entry> entries;
};

Recordings& recordings = *new Recordings;

} // namespace

void InFlight::release_recordings() {
  if (!recordings.any.load(std::memory_order_relaxed)) return;
  std::list<Recordings::Entry> gone; // Destroyed after the lock is.
  const std::scoped_lock lock(recordings.mutex);
  for (auto next = recordings.entries.begin(); next != recordings.entries.end();) {
    const auto entry = next++;
    if (entry->recording.expired()) gone.splice(gone.end(), recordings.entries, entry);
  }
  recordings.any = !recordings.entries.empty();
}

void InFlight::record(const CommandPtr& command, Uses uses) {
  const backend::EventPtr event = command->event();
  const std::shared_ptr<const void> recording = event ? event->recording() : nullptr;
  if (recording) recordings.keep(recording, event);

  const std::scoped_lock lock(mutex_);
  command->origin = shared_from_this();
  command->serial = recorded_.load(std::memory_order_relaxed) + 1;
  commands_.push_back(command);
  recorded_.store(command->serial, std::memory_order_release);

  const auto hold = [&](std::shared_ptr<const void> object) {
    if (recording)
      recordings.keep(recording, std::move(object));
    else
      held_.push_back({command->serial, std::move(object)});
  };
  if (uses.kernel != nullptr && *uses.kernel) hold(*uses.kernel);
  weight_since_trim_ += tuning::bytes_between_trims / tuning::commands_between_trims;
  for (const Value& value : uses.values) {
    program::for_each_leaf(value, [&](const Value& leaf) {
      if (const auto* memory = std::get_if<Memory>(&leaf.held())) {
        hold(Access::impl(*memory));
        weight_since_trim_ += memory->size();
      } else if (const auto* image = std::get_if<Image>(&leaf.held())) {
        hold(Access::impl(*image));
        weight_since_trim_ += image->memory().size();
      }
    });
  }
  if (weight_since_trim_ < tuning::bytes_between_trims || commands_.size() == 1) return;
  weight_since_trim_ = 0;
  trim_due_.store(true, std::memory_order_relaxed);
}

CommandPtr InFlight::last() const {
  if (size() == 0) return nullptr;
  const std::scoped_lock lock(mutex_);
  return commands_.empty() ? nullptr : commands_.back();
}

CommandPtr InFlight::at(Serial serial) const {
  const std::scoped_lock lock(mutex_);
  return serial <= released_ ? nullptr : commands_[serial - 1 - released_];
}

void InFlight::release_through(Serial serial) {
  while (released_.load(std::memory_order_acquire) < serial) {
    std::array<std::shared_ptr<const void>, 16> batch; // Destroyed after the lock is.
    const std::scoped_lock lock(mutex_);
    const auto due = [&] { return !held_.empty() && held_.front().command <= serial; };
    for (std::size_t i = 0; i < batch.size() && due(); ++i) {
      batch[i] = std::move(held_.front().object);
      held_.pop_front();
    }
    if (due()) continue;

    Serial released = released_.load(std::memory_order_relaxed);
    for (; released < serial; ++released, commands_.pop_front()) {
      // A driver need not have been asked about each one.
      const Command& command = *commands_.front();
      std::exception_ptr failure = command.has_ended() ? command.failure() : nullptr;
      if (failure && !failed_.exchange(true)) failure_ = std::move(failure);
    }
    released_.store(released, std::memory_order_release);
  }
}

void InFlight::trim() {
  Serial ended = released_;
  Serial most = recorded_;
  // The oldest is asked first: when the device is the slower side, that is the only question.
  for (Serial probe = ended + 1; ended < most; probe = most - ((most - ended) / 2)) {
    const CommandPtr command = at(probe);
    if (!command || command->has_ended())
      ended = probe;
    else
      most = probe - 1;
  }
  release_through(ended);
}

void InFlight::trim_and_pace() {
  trim_due_.store(false, std::memory_order_relaxed);
  const Serial before = released_;
  trim();
  const std::size_t ahead = size();
  if (ahead <= (released_ != before ? tuning::commands_ahead : tuning::commands_far_ahead)) return;
  const CommandPtr awaited = at(recorded_ - (tuning::commands_ahead / 2));
  try {
    if (awaited) awaited->wait(Deadline::after(tuning::pause * (ahead / tuning::commands_ahead)));
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the command is queued anyway.
  }
}

std::exception_ptr InFlight::take_failure() {
  if (!failed_) return nullptr;
  const std::scoped_lock lock(mutex_);
  failed_ = false;
  return std::exchange(failure_, nullptr);
}

void check_usable(const Command& command) {
  if (command.is_submitted() && command.origin) backend_of(command.origin->device());
}

bool wait_and_release(const Command& command, const Deadline& deadline) {
  if (!command.wait(deadline)) return false;
  if (command.origin) command.origin->release_through(command.serial);
  return true;
}

} // namespace specfold::runtime
