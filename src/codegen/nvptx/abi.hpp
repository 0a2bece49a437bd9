#pragma once

#include <array>
#include <cstdint>

namespace specfold::codegen::nvptx {

inline constexpr unsigned warp_size = 32;
inline constexpr unsigned max_group_size = 1024;

/// Filled in by the first work-item whose assertion fails. Longer strings are cut.
struct FailedAssertion {
  using Text = std::array<char, 256>;

  std::uint32_t failed;
  std::uint32_t line;
  Text expression;
  Text file;
  Text function;
};

/// Passed by value after the kernel's own parameters. Unused dimensions have size 1 and offset 0.
struct LaunchContext {
  std::array<std::uint64_t, 3> global_size;
  std::array<std::uint64_t, 3> global_offset;
  std::array<std::uint64_t, 3> group_count;
  /// A range beyond CUDA's limits takes several grids; this is where the present one starts.
  std::array<std::uint64_t, 3> first_block;
  std::uint64_t local_argument_bytes; ///< For one group; a multiple of their alignment.
  std::uint64_t dimensions;
  FailedAssertion* assertion; ///< Zeroed memory, if the kernel has assertions.
};

/// How to launch the code. Plain data, so that a cache can store it as it is.
struct Shape {
  std::array<std::uint32_t, 3> block{}; ///< Threads; zeros mean the launch's group size.
  std::array<std::uint32_t, 3> items_per_thread{1, 1, 1};
  std::uint32_t groups_per_block = 1; ///< Each has its own copy of the `Local` arguments.
  std::uint32_t sub_group_size = warp_size;
  std::uint64_t local_bytes = 0;   ///< For each group, without `Local` arguments.
  std::uint64_t dynamic_bytes = 0; ///< Dynamic shared memory in front of the `Local` arguments.
  bool asserts = false;
  bool prints = false;
};

} // namespace specfold::codegen::nvptx
