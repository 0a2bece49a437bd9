#pragma once

#include "specfold/memory.hpp"

#include <cstdint>

namespace specfold::runtime {

/// The addresses that a kernel may reach from a pointer: those of its allocation, not of its view.
struct Bounds {
  enum class Origin : std::uint8_t {
    unknown,
    ours,    ///< The table lists it.
    foreign, ///< It is none that the table lists.
  };

  std::uintptr_t begin = 0;
  std::uintptr_t end = UINTPTR_MAX;
  Origin origin = Origin::unknown;

  static Bounds of(const void* start, std::size_t size, Origin origin) {
    const auto begin = reinterpret_cast<std::uintptr_t>(start);
    return {begin, begin + size, origin};
  }

  std::size_t size() const { return end - begin; }
  bool holds(const Bounds& part) const { return begin <= part.begin && part.end <= end; }

  bool may_overlap(const Bounds& other) const {
    const bool apart =
        origin != other.origin && origin != Origin::unknown && other.origin != Origin::unknown;
    return !apart && begin < other.end && other.begin < end;
  }
};

/// What the copies and slices of a `Memory` share, so that a launch looks nothing up.
struct Allocation {
  Device device;
  MemoryKind kind = MemoryKind::device;
  MemoryAccess access = MemoryAccess::read_write;
  Bounds bounds;
  std::shared_ptr<const void> owner; ///< Releasing it frees the bytes.
  /// Of borrowed bytes that are ours after all: the allocation that holds them.
  std::shared_ptr<const Allocation> parent{};
  /// Of borrowed bytes: what keeps them within the device's reach. It is released first.
  std::shared_ptr<const void> tether{};
  std::any label{};
};

using AllocationPtr = std::shared_ptr<const Allocation>;

} // namespace specfold::runtime
