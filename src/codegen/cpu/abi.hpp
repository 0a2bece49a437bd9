#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace specfold::codegen::cpu {

/// What generated code reads of a launch. Unused dimensions have size 1 and offset 0.
struct LaunchContext {
  std::array<std::uint64_t, 3> global_size;
  std::array<std::uint64_t, 3> global_offset;
  std::array<std::uint64_t, 3> group_size;
  std::array<std::uint64_t, 3> group_count;
  std::uint64_t dimensions;
  /// Called from any thread that runs the kernel. It must not throw.
  void (*assertion_failed)(const LaunchContext* context, const char* expression, const char* file,
                           std::uint32_t line, const char* function);
  std::uint64_t local_argument_bytes;
};

/// Groups that lie side by side, along the dimension that the code's `Footprint` names.
struct GroupRow {
  std::array<std::uint64_t, 3> first;
  std::uint64_t length; ///< At least one.
};

inline constexpr std::size_t scratch_alignment = 128;
/// The bytes of the widest vector.
inline constexpr std::size_t scratch_margin = 512;
inline constexpr std::size_t max_group_size = 8192;

/// Runs a row of groups. It may store past the caches, so a fence must come before other threads
/// look. `scratch` and `local_arguments`, the memory of `Local` arguments, belong to the calling
/// thread and are aligned to `scratch_alignment`. The code may read `scratch_margin` bytes on
/// either side of each, and write them back unchanged. It needs little stack, whatever the kernel's
/// private arrays.
using Entry = void (*)(const std::byte* arguments, const LaunchContext* context,
                       const GroupRow* row, std::byte* scratch, std::byte* local_arguments);

} // namespace specfold::codegen::cpu
