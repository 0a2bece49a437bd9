#pragma once

// Each function builds the vector form of one family of instructions, and returns its leaves.

#include "codegen/cpu/vectorize/lanes.hpp"

namespace specfold::codegen::cpu {

/// Builds and defines whichever forms `instruction` needs. Not for phis or terminators.
void widen(Lanes& lanes, llvm::Instruction& instruction);

/// Lane 0 of a strided `instruction`, and the test of its stride. `leaves` is its vector form,
/// which only an inexact stride has.
Widened follow_stride(Lanes& lanes, llvm::Instruction& instruction, Values leaves);

/// Arithmetic, comparisons, conversions and the handling of composites; nothing for the rest.
std::optional<Values> widen_computation(Lanes& lanes, llvm::Instruction& instruction);

/// A load or a store.
Values widen_access(Lanes& lanes, llvm::Instruction& instruction);
Values widen_atomic(Lanes& lanes, llvm::AtomicRMWInst& atomic);
/// One prefetch for each cache line that the lanes span.
Values widen_prefetch(Lanes& lanes, llvm::Instruction& prefetch);

/// A uniform value for a ballot or a reduction, and a vector for the others.
llvm::Value* widen_sub_group(Lanes& lanes, llvm::CallInst& call);

/// Runs the scalar `instruction` once for each active lane. Right for anything, and slow.
Values replicate(Lanes& lanes, llvm::Instruction& instruction);

/// A scalar that is true only if `value` is below `limit` in every active lane.
llvm::Value* test_all_below(Lanes& lanes, llvm::Value* value, llvm::Value* limit);

} // namespace specfold::codegen::cpu
