#pragma once

#include "codegen/cpu/analysis/lane_analysis.hpp"
#include "codegen/cpu/simd.hpp"

#include <llvm/ADT/SetVector.h>

namespace specfold::codegen::cpu {

/// Instructions of one block, each after those that it needs in the same round.
using Slice = llvm::SetVector<llvm::Instruction*>;

/// Adds `root` and all that it needs of its block, in this round and in earlier ones. An operand
/// comes just before its first use, which keeps few of them in registers.
void add_to_slice(Slice& slice, llvm::Instruction* root);

/// Zero for what stays scalar.
unsigned registers_for(const llvm::Value& value, const LaneAnalysis& analysis, const Simd& simd);

} // namespace specfold::codegen::cpu
