#pragma once

// Two kinds of loop that suit a GPU's threads, and do not suit a vector as they stand. Both stages
// take a function in the form that `BlockTree` needs.

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen::cpu {

/// A loop that lanes leave at different times, and that does little but gather, runs faster one
/// lane after another. This moves such loops into functions, which the vectorizer calls for each
/// lane. Returns whether it moved any.
bool outline_lane_loops(llvm::Function& function, unsigned width);
void inline_lane_loops(llvm::Function& function);

/// A loop that leaps through memory takes only a cache line from each place that it lands in. This
/// starts each round with a barrier, so that the whole group reads a row before any of it moves on.
void pace_leaping_loops(llvm::Function& function, unsigned width);

} // namespace specfold::codegen::cpu
