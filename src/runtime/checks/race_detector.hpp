#pragma once

#include "backends/commands.hpp"
#include "codegen/checks/abi.hpp"
#include "runtime/checks/shadow.hpp"

#include <map>

namespace specfold::runtime {

/// One work-item's part in a hazard.
struct Party {
  std::uint64_t item; ///< Its group's linear ID times the group size, plus its linear local ID.
  codegen::checks::Step step;
  codegen::checks::Place place;
};

struct Hazard {
  enum class Kind : std::uint8_t { race, unwritten_read, missed_barrier, other_barrier };

  Kind kind;
  Party party;
  Party other{}; ///< Of a race, the one that came first.
  codegen::checks::Object object{};
  std::int64_t position = 0;
  std::uint64_t bytes = 0;
  std::uint64_t count = 0;
};

/// Follows the steps of one launch on the CPU, from all its threads.
///
/// One clock ticks at each barrier and release, and each access notes its time. An access is
/// ordered before a later one if the later work-item has since passed a barrier with the first, or
/// has acquired a release that came after it. Whose release it was is not asked. That may hide a
/// race in a kernel that synchronizes through atomics, but never invents one.
class RaceDetector {
public:
  RaceDetector(const backend::Launch& launch, unsigned sub_group_size);

  static const codegen::checks::StepHandler handler;

  /// These are for a launch that has ended.
  void free_shadow() { shadow_.clear(); }
  std::vector<Hazard> hazards() const;
  bool ran_out_of_memory() const { return out_of_memory_; }

private:
  struct Group;
  struct Touch;

  /// The latest release to the addresses that share it.
  struct Channel {
    SpinLock lock;
    std::atomic<std::uint32_t> time = 0;
  };

  Group& running(std::uint64_t group) const;
  void follow(const Touch& touch, std::uint64_t group);
  void access(Group& group, const Touch& touch);
  void release(Group& group, const Touch& touch);
  void acquire(Group& group, const Touch& touch);
  void pass_barrier(Group& group, const Touch& touch);
  bool is_ordered(const Group& group, std::uint32_t item, const Visit& earlier) const;
  Channel& channel(std::uint64_t address);
  void report(const Hazard& hazard);

  const std::uint64_t serial_;
  const std::uint32_t group_items_;
  const unsigned sub_group_bits_; ///< The logarithm of a sub-group's size.
  Shadow shadow_;
  std::atomic<bool> out_of_memory_ = false;
  std::array<Channel, 1021> channels_;
  std::mutex mutex_;
  std::map<std::tuple<Hazard::Kind, std::uint32_t, std::uint32_t, std::uint32_t>, Hazard> hazards_;
  alignas(64) std::atomic<std::uint64_t> clock_ = 1;
};

} // namespace specfold::runtime
