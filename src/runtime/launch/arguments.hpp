#pragma once

#include "runtime/launch/kernel.hpp"

namespace specfold::runtime {

struct PackedArguments {
  std::uint64_t aligned_pointers = 0; ///< As in `codegen::LaunchFacts`.
  std::uint64_t unaliased_pointers = 0;
  std::uint64_t buffer_bytes = 0;
  bool small_buffers = true;
  std::size_t local_bytes = 0; ///< Where the last `Local` argument ends.
};

/// Checks `arguments` and writes them into `block`, which is zeroed. Throws
/// `errc::kernel_argument`, naming the kernel and the parameter.
PackedArguments pack_arguments(SpecializedKernel& code, std::span<const Value> arguments,
                               std::byte* block);

} // namespace specfold::runtime
