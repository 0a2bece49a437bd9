#pragma once

#include "spirv/reach.hpp"

namespace specfold::spirv {

struct PointerUse {
  std::vector<bool> written; ///< For each parameter of the kernel.
  bool forges_pointers = true;
};

/// Errs towards true.
PointerUse find_pointer_use(const Module& module, const Reach& reach);

} // namespace specfold::spirv
