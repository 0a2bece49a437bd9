#pragma once

// A core that computes between its accesses keeps too few of them in flight to fill the memory bus.
// So a kernel asks for its cache lines ahead of time.

#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// Adds a prefetch for each stream of one work-item's accesses to buffers. The function is in the
/// form that `BlockTree` needs, and `choose_streaming` has run.
void prefetch_streams(Kernel& kernel, unsigned width);

} // namespace specfold::codegen::cpu
