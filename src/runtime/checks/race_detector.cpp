#include "runtime/checks/race_detector.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace specfold::runtime {

using codegen::checks::Object;
using codegen::checks::Place;
using codegen::checks::Step;

namespace {

std::atomic<std::uint64_t> detectors_made;

bool step_writes(Step step) { return step == Step::write || step == Step::atomic_write; }
bool step_is_atomic(Step step) { return step == Step::atomic_read || step == Step::atomic_write; }

bool steps_conflict(Step a, Step b) {
  return (step_writes(a) || step_writes(b)) && !(step_is_atomic(a) && step_is_atomic(b));
}

} // namespace

/// The arguments of `StepHandler`.
struct RaceDetector::Touch {
  Step step;
  std::uint32_t unit;
  Place place;
  std::uint32_t item;
  std::uint64_t address;
  std::uint64_t bytes;
  Object object;
  std::int64_t position;
  std::uint32_t value;
};

/// The group that a thread is running. One that has barriers runs to its end before the next.
struct RaceDetector::Group {
  /// Accesses before these times are ordered: those of the team, and anyone's.
  struct Horizon {
    std::uint32_t met = 0;
    std::uint32_t acquired = 0;
  };

  struct Item {
    std::uint32_t acquired = 0;
    std::uint32_t released = 0;
    std::uint32_t released_after = 0; ///< What the channel held before.
    std::uint32_t barrier = 0;
    Place barrier_place = 0;
    bool is_waiting = false;
  };

  std::uint64_t detector = 0;
  std::uint64_t id = 0;
  std::uint64_t first_item = 0;
  Horizon horizon;
  std::vector<Horizon> sub_groups;
  std::vector<Item> items;
  bool has_synchronized = false; ///< Or else the last three are still as new.
  bool has_parted = false;       ///< At a barrier, after which its races would tell nothing.
  std::array<std::pair<std::uint64_t, Shadow::Page*>, 128> pages{};

  /// The work-item's linear local ID, or more than any if it is another group's.
  std::uint32_t local_id(const Visit& visit) const {
    return visit.item - static_cast<std::uint32_t>(first_item);
  }
  bool made(const Visit& visit) const { return visit.time != 0 && local_id(visit) < items.size(); }
};

const codegen::checks::StepHandler RaceDetector::handler =
    [](void* listener, std::uint32_t step, std::uint32_t unit, Place place, std::uint64_t group,
       std::uint32_t item, std::uint64_t address, std::uint64_t bytes, std::uint64_t object,
       std::int64_t position, std::uint32_t value) noexcept {
      auto& self = *static_cast<RaceDetector*>(listener);
      try {
        if (self.out_of_memory_.load(std::memory_order_relaxed)) return;
        self.follow({static_cast<Step>(step), unit, place, item, address, bytes,
                     std::bit_cast<Object>(object), position, value},
                    group);
      } catch (const std::bad_alloc&) {
        self.out_of_memory_ = true;
      }
    };

RaceDetector::RaceDetector(const backend::Launch& launch, unsigned sub_group_size)
    : serial_(++detectors_made),
      group_items_(launch.group_size[0] * launch.group_size[1] * launch.group_size[2]),
      sub_group_bits_(std::countr_zero(sub_group_size)) {}

RaceDetector::Group& RaceDetector::running(std::uint64_t id) const {
  thread_local Group group;
  if (group.detector == serial_ && group.id == id) return group;
  if (group.detector != serial_) group.pages.fill({});
  if (group.detector != serial_ || group.has_synchronized) {
    group.items.assign(group_items_, {});
    group.sub_groups.assign((group_items_ >> sub_group_bits_) + 1, {});
  }
  group.detector = serial_;
  group.id = id;
  group.first_item = id * group_items_;
  group.horizon = {};
  group.has_synchronized = group.has_parted = false;
  return group;
}

void RaceDetector::follow(const Touch& touch, std::uint64_t id) {
  Group& group = running(id);
  if (touch.step <= Step::atomic_write) return access(group, touch);
  group.has_synchronized = true;
  Group::Item& item = group.items[touch.item];
  switch (touch.step) {
  case Step::release: return release(group, touch);
  case Step::acquire: return acquire(group, touch);
  case Step::reach_barrier:
    item.barrier = touch.value;
    item.barrier_place = touch.place;
    item.is_waiting = true;
    return;
  case Step::pass_barrier: return pass_barrier(group, touch);
  default: // The lanes of a sub-group pass its barrier one right after another.
    Group::Horizon& horizon = group.sub_groups[touch.item >> sub_group_bits_];
    horizon = {static_cast<std::uint32_t>(++clock_), std::max(horizon.acquired, item.acquired)};
  }
}

bool RaceDetector::is_ordered(const Group& group, std::uint32_t item, const Visit& earlier) const {
  const std::uint32_t other = group.local_id(earlier);
  if (other == item || (other < group_items_ && earlier.time < group.horizon.met)) return true;
  if (!group.has_synchronized) return false;
  const Group::Horizon& own = group.sub_groups[item >> sub_group_bits_];
  return earlier.time <
             std::max({group.items[item].acquired, own.acquired, group.horizon.acquired}) ||
         (earlier.time < own.met && (other ^ item) >> sub_group_bits_ == 0);
}

void RaceDetector::access(Group& group, const Touch& touch) {
  const std::uint64_t now = clock_.load(std::memory_order_relaxed);
  if (touch.object.sharing == Object::Sharing::none || touch.bytes == 0 || now > UINT32_MAX) return;
  const bool is_local = touch.object.sharing == Object::Sharing::group;
  const Party party{group.first_item + touch.item, touch.step, touch.place};
  const Visit visit{static_cast<std::uint32_t>(party.item), static_cast<std::uint32_t>(now),
                    touch.place, static_cast<std::uint32_t>(touch.step)};
  // A thread's next group has the same local memory.
  const auto counts = [&](const Visit& old) { return is_local ? group.made(old) : old.time != 0; };
  // A fingerprint is of the whole store, so it says the same of a cell only at the same place.
  const auto stored = static_cast<std::uint32_t>(
      touch.value + ((touch.address + (touch.bytes << 48)) * 0x9e3779b97f4a7c15 >> 32));
  Visit rival;
  bool was_written = false;

  const auto update = [&](Shadow::Cell& cell) {
    const auto races = [&](const Visit& old) {
      return steps_conflict(old.step(), touch.step) && counts(old) &&
             !is_ordered(group, touch.item, old);
    };
    const bool has_write = counts(cell.write);
    was_written |= has_write;
    const bool repeats_value =
        touch.step == Step::write && cell.write.step() == Step::write && cell.value == stored;
    if (!repeats_value && races(cell.write)) rival = cell.write;
    for (const Visit& old : cell.others)
      if (races(old)) rival = old;

    if (touch.step == Step::write || (touch.step == Step::atomic_write && !has_write)) {
      cell = {visit, stored, {}};
      return;
    }
    auto& [first, second] = cell.others;
    const auto is_spent = [&](const Visit& old) {
      return !counts(old) || (old.kind == visit.kind && is_ordered(group, touch.item, old));
    };
    // Of many, keep those that differ most: in their kinds, or in their groups.
    if (is_spent(first))
      first = visit;
    else if (is_spent(second) ||
             (first.kind == second.kind && (first.kind != visit.kind || !group.made(first))))
      second = visit;
  };

  const std::uint64_t end = ((touch.address + touch.bytes - 1) >> touch.unit) + 1;
  for (std::uint64_t at = touch.address >> touch.unit; at < end;) {
    const std::uint64_t number = at / Shadow::Page::length;
    auto& [known, page] = group.pages[(number ^ (number >> 7)) % group.pages.size()];
    if (page == nullptr || known != number) {
      page = &shadow_.page(number);
      known = number;
    }
    std::unique_lock lock(page->lock, std::defer_lock);
    if (!is_local) lock.lock();
    for (; at < end && at / Shadow::Page::length == number; ++at)
      update(page->cells[at % Shadow::Page::length]);
  }

  if (group.has_parted) return;
  const bool reads_too =
      touch.step == Step::atomic_write ? touch.value != 0 : touch.step != Step::write;
  if (rival.time != 0)
    report({Hazard::Kind::race,
            party,
            {rival.item, rival.step(), rival.place},
            touch.object,
            touch.position,
            touch.bytes});
  else if (is_local && !was_written && reads_too)
    report({Hazard::Kind::unwritten_read, party, {}, touch.object, touch.position, touch.bytes});
}

RaceDetector::Channel& RaceDetector::channel(std::uint64_t address) {
  return channels_[address / 4 % channels_.size()];
}

void RaceDetector::release(Group& group, const Touch& touch) {
  Group::Item& item = group.items[touch.item];
  Channel& own = channel(touch.address);
  const std::scoped_lock lock(own.lock);
  item.released = ++clock_;
  item.released_after = own.time.exchange(item.released);
}

void RaceDetector::acquire(Group& group, const Touch& touch) {
  Group::Item& item = group.items[touch.item];
  const std::uint32_t latest = channel(touch.address).time;
  item.acquired = std::max(item.acquired, latest == item.released ? item.released_after : latest);
}

/// The first work-item to pass does the work for all.
void RaceDetector::pass_barrier(Group& group, const Touch& touch) {
  const Group::Item own = group.items[touch.item];
  if (!own.is_waiting) return;
  const auto absent = std::ranges::find_if(group.items, [&](const Group::Item& item) {
    return !item.is_waiting || item.barrier != own.barrier;
  });
  if (absent != group.items.end() && !std::exchange(group.has_parted, true))
    report({absent->is_waiting ? Hazard::Kind::other_barrier : Hazard::Kind::missed_barrier,
            {group.first_item + touch.item, touch.step, touch.place},
            {group.first_item + (absent - group.items.begin()), touch.step,
             absent->is_waiting ? absent->barrier_place : 0}});
  group.horizon.met = ++clock_;
  for (Group::Item& item : group.items) {
    item.is_waiting = false;
    group.horizon.acquired = std::max(group.horizon.acquired, item.acquired);
  }
}

void RaceDetector::report(const Hazard& hazard) {
  const auto [first, last] = std::minmax(hazard.party.place, hazard.other.place);
  const std::scoped_lock lock(mutex_);
  ++hazards_.try_emplace({hazard.kind, first, last, hazard.object.index}, hazard)
        .first->second.count;
}

std::vector<Hazard> RaceDetector::hazards() const {
  std::vector<Hazard> all;
  all.reserve(hazards_.size());
  for (const auto& [key, hazard] : hazards_) all.push_back(hazard);
  return all;
}

} // namespace specfold::runtime
