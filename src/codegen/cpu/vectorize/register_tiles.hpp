#pragma once

#include "codegen/cpu/analysis/lane_analysis.hpp"
#include "codegen/cpu/simd.hpp"

namespace specfold::codegen::cpu {

/// A GPU's work-item may keep hundreds of sums in registers. A loop that carries more than fit
/// here, and writes nothing, becomes several loops that each carry some. Every sum takes the same
/// steps as before. Returns whether it split any, after which the function needs
/// `block_tree_passes`.
bool split_register_tiles(LaneAnalysis& analysis, const Simd& simd);

/// Likewise for straight code, such as an unrolled loop: it is reordered to finish a few sums at a
/// time. `analysis` stays true.
void order_by_tiles(LaneAnalysis& analysis, const Simd& simd);

} // namespace specfold::codegen::cpu
