#pragma once

#include "runtime/memory/allocation.hpp"
#include "support/fork.hpp"

#include <map>
#include <vector>

namespace specfold::runtime {

/// Every live allocation that specfold made, on any device, by address. Safe from any thread.
class AllocationTable {
public:
  static AllocationTable& instance();

  void add(const AllocationPtr& allocation);
  /// For an allocation whose last handle is gone, before its bytes are freed.
  void remove(std::uintptr_t start) noexcept;
  /// Null when none holds `address`.
  AllocationPtr find(std::uintptr_t address) const;
  std::vector<Bounds> all() const;

  /// Makes the table an owner. False if it does not list `allocation`.
  bool keep(const AllocationPtr& allocation);
  /// Forgets an allocation that `keep` took, and hands it back. Null if none starts at `start`.
  AllocationPtr take(std::uintptr_t start);

private:
  struct Entry {
    std::uintptr_t end = 0;
    std::weak_ptr<const Allocation> allocation;
    AllocationPtr kept{};
  };

  // No allocation may die under it, since that calls `remove`.
  mutable ForkSafeMutex mutex_;
  std::map<std::uintptr_t, Entry> by_start_;
};

} // namespace specfold::runtime
