#pragma once

// Barriers that only shape the order of work, and that any vector may miss.

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Makes the group's vectors take turns in a loop, `rounds` at a time.
void add_pacing_barrier(llvm::BasicBlock& header, unsigned rounds);
/// Zero for any other barrier.
unsigned rounds_per_pace(const llvm::Instruction& barrier);

/// Until this, such a barrier stands in every round, which keeps its loop simple for the
/// vectorizer. Returns whether there is any.
bool lengthen_paces(llvm::Function& function);

} // namespace specfold::codegen::cpu
