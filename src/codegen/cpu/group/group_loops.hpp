#pragma once

#include "codegen/cpu/group/scratch.hpp"
#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// Metadata on a barrier that waits for no one, and only lets the group's other vectors run.
inline constexpr llvm::StringLiteral pause_mark = "specfold.pause";

enum class Order : std::uint8_t {
  by_groups,
  /// Groups that lie side by side run a whole row at a time where nothing could tell, so that the
  /// prefetchers see long streams.
  by_rows,
};

/// A group of one vector moves in step anyway, so its barriers would only cut the code apart.
void drop_lone_barriers(Kernel& kernel, const VectorShape& shape);

/// Turns a function that runs one vector, in the form that `BlockTree` needs, into one that runs
/// all vectors of a row of groups. No barrier, `Index` or private array on the stack is left.
/// Returns the row's dimension.
unsigned build_group_loops(Kernel& kernel, const VectorShape& shape, Order order, Scratch& scratch);

} // namespace specfold::codegen::cpu
