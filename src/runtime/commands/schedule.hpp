#pragma once

#include "runtime/commands/lane.hpp"
#include "runtime/commands/tuning.hpp"

#include <map>

namespace specfold::runtime {

/// What a `Queue` refers to: it decides when, and on which lane, each command goes to the device.
/// In order there is one lane. Out of order, a command waits here until it depends on nothing that
/// could hold up a lane, and then takes the least busy. Safe from any thread.
class Schedule : public std::enable_shared_from_this<Schedule> {
public:
  /// When the last copy of the result goes, the schedule waits for its commands. If it cannot, it
  /// lives on until they have ended.
  static std::shared_ptr<Schedule> open(const Device& device, const QueueOptions& options);
  /// Waits for the commands that `device` has been given, and lets go of what they used.
  static void drain_all(const Device& device);
  /// Likewise for every device that reaches `memory`. Commands that wait for the caller keep it.
  static void outlast_commands(const Memory& memory);

  Schedule(const Device& device, const QueueOptions& options);

  const Device& device() const { return device_; }
  const QueueOptions& options() const { return options_; }
  std::uintptr_t native_handle();
  bool is_shared() const { return shared_; }
  /// Comes before work that might not end by itself, which would hold up the code behind a draft.
  void let_code_load() const;

  Event enqueue(const Operation& operation, After after, Uses uses);
  Event host_task(Job task, After after);
  Event marker(After after, bool holds_later_commands);

  void follow_stream(std::uintptr_t stream);
  void precede_stream(std::uintptr_t stream);

  /// Waits for the commands so far. False when the time ran out. Throws the first failure since
  /// the last call.
  bool finish(const Deadline& deadline);

private:
  /// A command of an out-of-order queue that has no lane yet.
  struct Waiting {
    CommandPtr command;
    KeptOperation operation;
    std::vector<Value> memory;
    std::shared_ptr<SpecializedKernel> kernel;
  };

  std::span<const std::unique_ptr<Lane>> lanes() const { return {lanes_.data(), lane_count_}; }
  template <class Add> Event add(After after, const Add& add);
  std::unique_lock<ForkSafeMutex> lock();
  void share();
  backend::SharedStream& stream_of(const Lane& lane) const;

  // These run with the lock held.
  CommandPtr place(const Operation& operation, Dependencies dependencies, Uses uses);
  CommandPtr place_after_all();
  bool must_copy_aside(const backend::Copy& copy, const Commands& causes) const;
  CommandPtr append(Lane& lane, const Operation& operation, Lane::Causes causes, Uses uses);
  CommandPtr add_host_task(Workers& workers, Job task, Commands causes, Uses uses);
  Lane* lane_for(const Dependencies& dependencies);
  Lane& least_busy_lane();
  void release_from_waiting(std::uint64_t number);
  void advance(Lane& lane);
  Commands last_commands(std::uint64_t first_waiting = 0) const;

  Commands unfinished();
  bool wait_for_all(const Deadline& deadline);
  Commands drain();
  bool is_done();
  void close() noexcept;
  static void tidy();

  const Device device_;
  const QueueOptions options_;
  std::array<std::unique_ptr<Lane>, tuning::lanes> lanes_;
  std::atomic<std::size_t> lane_count_ = 1;
  /// Others use the one lane's stream too, so no command may be kept from it.
  std::atomic<bool> shared_;

  ForkSafeMutex mutex_;
  unsigned generation_ = process_generation();
  std::map<std::uint64_t, Waiting> waiting_; ///< Numbered in the order of their coming.
  std::uint64_t next_waiting_ = 0;
  std::uint64_t latest_after_all_ = 0;
  CommandPtr barrier_; ///< The latest, if out of order.
};

} // namespace specfold::runtime
