#pragma once

#include "codegen/nvptx/ir.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

namespace specfold::codegen::nvptx {

using BlockSet = llvm::SmallSetVector<llvm::BasicBlock*, 16>;

/// The lanes that are in a block together: all that reach it in the same round of each loop around
/// it. The hardware's active mask would do only if it never delayed a lane, so they are followed
/// from the entry with votes.
class LaneMasks {
public:
  /// May change the control flow, which is reducible and has no switch.
  explicit LaneMasks(llvm::Function& kernel);

  /// Before the first `in`. `mask` is in the entry block.
  void start_with(llvm::Value* mask) { masks_[&kernel_.getEntryBlock()] = mask; }
  /// For a block with a collective.
  llvm::Value* in(llvm::BasicBlock* block);

private:
  struct Edge {
    llvm::BasicBlock* from;
    llvm::BasicBlock* to;
  };
  /// The paths from a block's `origin` to it.
  struct Approach {
    llvm::SmallVector<Edge> arrivals;
    llvm::SmallVector<Edge> detours; ///< By which lanes miss the block, and meet others later.
    bool has_exits = false;          ///< Some lanes may end without meeting anyone again.
  };

  void analyze();
  llvm::BasicBlock* origin(llvm::BasicBlock* block) const;
  Approach approach(llvm::BasicBlock* block) const;
  llvm::BasicBlock* find_bypassed_join() const;
  void gather_before(llvm::BasicBlock* join, std::vector<llvm::AllocaInst*>& variables);
  llvm::Value* derive(llvm::BasicBlock* block);
  llvm::Value* along(llvm::BasicBlock* from, llvm::BasicBlock* to);

  llvm::Function& kernel_;
  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  BlockSet before_meetings_; ///< A collective or a barrier can be reached from these.
  llvm::DenseMap<llvm::BasicBlock*, llvm::Value*> masks_;
};

} // namespace specfold::codegen::nvptx
