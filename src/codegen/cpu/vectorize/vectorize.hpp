#pragma once

#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

/// Rewrites `function`, which runs one work-item and has the form that `BlockTree` needs, to run
/// one in each lane. Barriers stay as they are, and are reached once for the whole vector.
/// Returns whether the lanes' accesses are all to neighbouring addresses, in the usual case.
bool vectorize(llvm::Function& function, const VectorizeOptions& options);

} // namespace specfold::codegen::cpu
