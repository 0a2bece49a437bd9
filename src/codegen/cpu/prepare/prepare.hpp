#pragma once

// The stages that see one work-item, in the order in which they run.

#include "codegen/cpu/kernel.hpp"

#include <string>

namespace specfold::codegen::cpu {

/// Makes all variants compute the same bits; see same_bits.hpp.
void settle_arithmetic(Kernel& kernel);

/// Gives the function its extra arguments, and turns the work-item builtins into arithmetic on
/// `Index` placeholders, the launch's facts and its context.
void bind_launch(Kernel& kernel, unsigned sub_group_size);

/// A host array is aligned for its elements, not for a vector of them, and x86 would trap.
void relax_alignment(Kernel& kernel);

/// Tells the optimizer which accesses cannot overlap, so that it can keep values in registers.
void tell_memories_apart(Kernel& kernel);

/// An optimizer may leave an index to be computed on each of several paths, and a phi to choose
/// between the equal results. That would hide its stride.
void recompute_equal_phis(Kernel& kernel);

/// Roughly how many machine instructions it becomes.
std::uint64_t weight(const llvm::Instruction& instruction);

/// Marks the loops whose constant trip counts are worth unrolling in full.
void choose_unrolling(Kernel& kernel);

/// Whether to run one work-item at a time and leave its vectors whole: if that width is asked for,
/// or if it mostly moves vectors as wide as a register, which lanes would only have to transpose.
bool choose_own_vectors(const Kernel& kernel, unsigned sub_group_size);

/// Turns copies and fills of a known length into loads and stores, which can be vectorized.
void expand_memory_intrinsics(Kernel& kernel);

/// Removes assumptions and lifetime markers, which would not hold for idle lanes.
void drop_hints(Kernel& kernel);

/// Moves constants out of 32-bit indices, so that neighbouring accesses share one address.
void split_constant_offsets(Kernel& kernel);

struct Plan {
  VectorShape shape;
  std::string fallback_reason;
};

/// The size of the kernel's sub-groups, or zero when it cannot tell them apart.
unsigned choose_sub_group_size(const Kernel& kernel);
Plan plan_vectors(const Kernel& kernel, unsigned sub_group_size, bool own_vectors);

/// Whether the groups are large enough, and the private arrays small enough, to gain by barriers.
bool can_pace(const Kernel& kernel, const VectorShape& shape);

/// Expresses local IDs by vector and lane, and turns away the lanes that have no work-item.
void assign_lanes(Kernel& kernel, const VectorShape& shape);

/// Gives each lane its own copy of the private arrays. Returns one work-item's bytes.
std::uint64_t spread_private_arrays(Kernel& kernel, unsigned width);

/// For a width of one, where a work-item is alone in its sub-group.
void lower_lone_sub_groups(Kernel& kernel);

} // namespace specfold::codegen::cpu
