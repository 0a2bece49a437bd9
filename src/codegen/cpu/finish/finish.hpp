#pragma once

// The stages that see whole groups, in the order in which they run.

#include "codegen/cpu/group/scratch.hpp"
#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// One thread runs a whole group, so what orders only the group's work-items costs nothing.
void relax_group_synchronization(Kernel& kernel);

/// Calls `hoist`, which moves code out of loops and removes no block. Then takes back the
/// broadcasts of any block that has more than there are registers, since they would only be
/// spilled.
void spare_registers(Kernel& kernel, llvm::function_ref<void()> hoist);

/// Maths on scalars, printf and assertions.
void lower_calls(Kernel& kernel);

/// Without mask registers, a masked store costs many times a load, a blend and a plain store.
void unmask_local_accesses(Kernel& kernel);

/// The back end's time for a block grows with the square of its length, or faster.
void cut_long_blocks(Kernel& kernel);

/// Without mask registers, LLVM packs a mask that leaves its block into narrow lanes and unpacks it
/// for each use. This keeps it in 32-bit lanes.
void widen_masks(Kernel& kernel);

/// Keeps the x86 back end from miscompiling vector products of over 32 bits.
void hide_wide_products(Kernel& kernel);
/// Keeps the back end from searching for better ways to transpose.
void part_shuffle_chains(Kernel& kernel);

/// Moves the code into a function of type `Entry`, and lays out its scratch memory.
void build_entry(Kernel& kernel, const VectorShape& shape, Scratch& scratch, Footprint& footprint);

} // namespace specfold::codegen::cpu
