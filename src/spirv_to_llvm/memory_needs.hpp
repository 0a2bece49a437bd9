#pragma once

#include "spirv/module.hpp"

namespace specfold::spirv_to_llvm {

/// The variables of a kernel, before any is optimized away.
struct MemoryNeeds {
  std::vector<std::uint64_t> local_variables; ///< The size of each, padded to its alignment.
  std::uint64_t private_bytes = 0;
};

/// Takes and throws what `translate` does.
MemoryNeeds find_memory_needs(const spirv::Module& module);

} // namespace specfold::spirv_to_llvm
