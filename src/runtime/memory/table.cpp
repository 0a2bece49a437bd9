#include "runtime/memory/table.hpp"

#include <algorithm>
#include <vector>

namespace specfold::runtime {

AllocationTable& AllocationTable::instance() {
  // Never destroyed: at exit, kernels may be running and drivers may be gone.
  static AllocationTable& table = *new AllocationTable;
  return table;
}

void AllocationTable::add(const AllocationPtr& allocation) {
  const Bounds& bounds = allocation->bounds;
  const std::uintptr_t end = std::max(bounds.end, bounds.begin + 1);
  std::vector<AllocationPtr> displaced;
  const std::scoped_lock lock(mutex_);
  // A forked child does not inherit a driver's mappings, so it may be given their addresses anew.
  auto next = by_start_.lower_bound(bounds.begin);
  while (next != by_start_.end() && next->first < end) {
    displaced.push_back(std::move(next->second.kept));
    next = by_start_.erase(next);
  }
  by_start_.emplace_hint(next, bounds.begin, Entry{end, allocation});
}

void AllocationTable::remove(std::uintptr_t start) noexcept {
  const std::scoped_lock lock(mutex_);
  const auto found = by_start_.find(start);
  if (found != by_start_.end() && found->second.allocation.expired()) by_start_.erase(found);
}

AllocationPtr AllocationTable::find(std::uintptr_t address) const {
  const std::scoped_lock lock(mutex_);
  const auto next = by_start_.upper_bound(address);
  if (next == by_start_.begin()) return nullptr;
  const Entry& entry = std::prev(next)->second;
  return address < entry.end ? entry.allocation.lock() : nullptr;
}

std::vector<Bounds> AllocationTable::all() const {
  const std::scoped_lock lock(mutex_);
  std::vector<Bounds> all;
  all.reserve(by_start_.size());
  for (const auto& [start, entry] : by_start_)
    all.push_back({start, entry.end, Bounds::Origin::ours});
  return all;
}

bool AllocationTable::keep(const AllocationPtr& allocation) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_start_.find(allocation->bounds.begin);
  if (found == by_start_.end()) return false;
  Entry& entry = found->second;
  if (entry.allocation.owner_before(allocation) || allocation.owner_before(entry.allocation))
    return false;
  entry.kept = allocation;
  return true;
}

AllocationPtr AllocationTable::take(std::uintptr_t start) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_start_.find(start);
  if (found == by_start_.end() || !found->second.kept) return nullptr;
  return std::move(by_start_.extract(found).mapped().kept);
}

} // namespace specfold::runtime
