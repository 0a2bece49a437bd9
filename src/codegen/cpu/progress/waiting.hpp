#pragma once

#include "codegen/cpu/analysis/block_tree.hpp"
#include "codegen/cpu/kernel.hpp"

namespace specfold::codegen::cpu {

/// Whether it has an atomic, a volatile access or a fence, without which no loop can wait.
bool can_communicate(llvm::Function& function);

/// Every loop but those that are shown to end, or to let the whole group run, while the other
/// work-items of the group stand still.
llvm::SmallVector<llvm::Loop*> find_waiting_loops(const Kernel& kernel, const BlockTree& tree);

/// Whether such a loop polls one place, so that its lanes would mostly take turns. This is a guess
/// about speed, on which progress does not rest. The function has the form that `BlockTree` needs.
bool has_spin_lock(const Kernel& kernel);

} // namespace specfold::codegen::cpu
