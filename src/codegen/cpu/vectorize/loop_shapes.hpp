#pragma once

// Kinds of loop that do not suit a vector as they stand.

#include "codegen/cpu/analysis/lane_analysis.hpp"

namespace specfold::codegen::cpu {

/// A loop in which each lane walks along a row of its own gathers on every round. Unrolled, it can
/// load a piece of each row and transpose. Returns whether any loop is now marked for unrolling.
bool mark_walking_loops(LaneAnalysis& analysis);

/// A loop that lanes leave at different times, and that does little but gather, runs faster one
/// lane after another. This moves such loops into functions, which the vectorizer calls for each
/// lane. Returns whether it moved any.
bool outline_lane_loops(LaneAnalysis& analysis);
void inline_lane_loops(llvm::Function& function);

/// A loop that leaps through memory takes only a cache line from each place that it lands in. This
/// gives it a barrier, so that the whole group reads a few rows before any of it moves on.
/// `analysis` stays true.
void pace_leaping_loops(LaneAnalysis& analysis);

} // namespace specfold::codegen::cpu
