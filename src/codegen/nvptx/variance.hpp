#pragma once

#include "codegen/nvptx/ir.hpp"

namespace specfold::codegen::nvptx {

/// A branch at which the copies of a coarsened kernel may part.
struct Fork {
  llvm::BasicBlock* block;
  llvm::BasicBlock* join;                            ///< Where they all meet again.
  llvm::SmallSetVector<llvm::BasicBlock*, 8> region; ///< The blocks in between.
};

/// What differs between the work-items that share a thread.
struct Variance {
  llvm::DenseSet<const llvm::Value*> varying;
  llvm::SmallVector<Fork, 2> forks;

  bool varies(const llvm::Value* value) const { return varying.contains(value); }

  /// Follows the effects of the instructions that `is_source` picks, and of all atomics. Gives
  /// nothing if copies could leave a loop at different times, or part around a barrier.
  static std::optional<Variance> of(llvm::Function& kernel,
                                    llvm::function_ref<bool(const llvm::Instruction&)> is_source);
};

bool has_barrier(const llvm::BasicBlock& block);

/// Whether `value` is computed from what a varying load or an atomic gave.
bool depends_on_data(const llvm::Value* value, const Variance& variance);

} // namespace specfold::codegen::nvptx
