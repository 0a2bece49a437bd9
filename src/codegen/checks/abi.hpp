#pragma once

// What a checked kernel and the runtime share. The last of the kernel's `CheckParameters` is the
// address of a `Table`, in its device's memory.

#include "spirv/lines.hpp"

#include <array>
#include <cstdint>

namespace specfold::codegen::checks {

/// A `spirv::SourceLine` in 30 bits, or zero if it does not fit.
using Place = std::uint32_t;
inline constexpr unsigned line_bits = 20;
inline constexpr unsigned place_bits = 30;

constexpr Place to_place(spirv::SourceLine line) {
  const bool fits = line.number >> line_bits == 0 && line.file >> (place_bits - line_bits) == 0;
  return fits ? (line.file << line_bits) | line.number : 0;
}
constexpr spirv::SourceLine line_at(Place place) {
  return {place >> line_bits, place & ((1U << line_bits) - 1)};
}

/// What a pointer was derived from. Kernels carry it as an i64.
struct Object {
  enum class Kind : std::uint16_t {
    unknown, ///< Nothing is checked.
    null,
    parameter,
    variable,
    allocation, ///< One that no argument points into.
    freed,
  };
  enum class Sharing : std::uint16_t { launch, group, none };

  static constexpr std::uint32_t nameless = UINT32_MAX;

  /// A variable's ID in the module, or else the position of the argument that points there.
  std::uint32_t index = nameless;
  Kind kind = Kind::unknown;
  Sharing sharing = Sharing::launch;
};

/// The default is all of memory.
struct Region {
  std::uint64_t start = 0; ///< Zero for local memory.
  std::uint64_t size = UINT64_MAX;
  std::uint64_t writable_size = UINT64_MAX;
  Object object{};
  /// In the map of addresses, the first that belongs to this region; the next one's is its end.
  std::uint64_t from = 0;
};

static_assert(offsetof(Region, from) == CheckParameters::words_per_region * sizeof(std::uint64_t));

/// The first bad access at one site of the kernel. All members are 64 bits wide.
struct Fault {
  std::uint64_t count; ///< Of all bad accesses there.
  std::uint64_t place;
  std::uint64_t writes;
  std::uint64_t bytes;
  std::uint64_t alignment;
  std::uint64_t address; ///< Only its low bits are true of private and local memory.
  std::int64_t position; ///< In the object.
  std::uint64_t size;    ///< Of the object.
  Object object;
  std::array<std::uint64_t, 3> work_item;
};

/// What a kernel that is checked for races tells the host.
enum class Step : std::uint8_t {
  read,
  write,
  atomic_read,
  atomic_write,
  release, ///< Before an atomic write, in a kernel that may acquire.
  acquire, ///< After an atomic read whose result is used.
  reach_barrier,
  pass_barrier,
  pass_sub_group_barrier,
};

/// `item` is the linear local ID. `value` tells stores of different values apart, or barriers;
/// for an atomic write, it is zero if the old value does not matter.
/// `unit` is the logarithm of a size that divides the address of every access to this memory.
using StepHandler = void (*)(void* listener, std::uint32_t step, std::uint32_t unit, Place place,
                             std::uint64_t group, std::uint32_t item, std::uint64_t address,
                             std::uint64_t bytes, std::uint64_t object, std::int64_t position,
                             std::uint32_t value);

/// A `Region` for each parameter follows it. Then comes the map of all addresses, in ascending
/// order, for pointers that the kernel reads from memory or makes of integers.
struct Table {
  /// A kernel with more sites has several count in one fault.
  static constexpr unsigned sites = 127;

  StepHandler handler;
  void* listener;
  std::uint64_t map_length;
  std::array<Fault, sites> faults;
};

} // namespace specfold::codegen::checks
