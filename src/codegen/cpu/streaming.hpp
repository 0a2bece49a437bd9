#pragma once

// An output that outgrows the caches is written past them, which saves reading it first.

#include "codegen/cpu/kernel.hpp"

namespace llvm {
class Instruction;
class StoreInst;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Marks the stores of one work-item that should stream if they become whole vectors.
void choose_streaming(Kernel& kernel, const VectorShape& shape);
bool should_stream(const llvm::Instruction& store);

void make_non_temporal(llvm::StoreInst& store);

} // namespace specfold::codegen::cpu
