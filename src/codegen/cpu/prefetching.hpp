#pragma once

// A core that computes between its accesses keeps too few of them in flight to fill the memory bus.
// So a kernel asks for its cache lines ahead of time.

#include "codegen/cpu/analysis/lane_analysis.hpp"
#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// Adds a prefetch for each stream of one work-item's accesses to buffers. `choose_streaming` has
/// run.
void prefetch_streams(Kernel& kernel, LaneAnalysis& analysis);

} // namespace specfold::codegen::cpu
