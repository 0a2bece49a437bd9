#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

#include <vector>

namespace specfold::codegen::cpu {

/// The passes that give a function the form that `BlockTree` needs.
inline constexpr std::string_view block_tree_passes =
    "function(lower-switch,unreachableblockelim,fix-irreducible,loop-simplify,lcssa)";

/// The dominator tree, with what follows a loop moved out of the loop and under its preheader.
///
/// A walk in preorder is a topological order, back edges aside, in which every loop is contiguous.
/// Control enters a subtree only at its root, so a subtree can be skipped or masked as a whole.
class BlockTree {
public:
  explicit BlockTree(llvm::Function& function);

  llvm::ArrayRef<llvm::BasicBlock*> order() const { return order_; }
  unsigned position(const llvm::BasicBlock* block) const { return node(block).position; }
  /// Null for the entry block.
  llvm::BasicBlock* parent(const llvm::BasicBlock* block) const { return node(block).parent; }
  llvm::ArrayRef<llvm::BasicBlock*> children(const llvm::BasicBlock* block) const {
    return node(block).children;
  }

  bool dominates(const llvm::BasicBlock* first, const llvm::BasicBlock* second) const {
    return dominators_.dominates(first, second);
  }

  const llvm::LoopInfo& loops() const { return loops_; }
  /// Null when `block` is no loop's header.
  llvm::Loop* loop_headed_by(const llvm::BasicBlock* block) const;

private:
  struct Node {
    llvm::BasicBlock* parent = nullptr;
    llvm::SmallVector<llvm::BasicBlock*, 2> children;
    unsigned position = 0;
  };

  const Node& node(const llvm::BasicBlock* block) const { return nodes_.find(block)->second; }

  llvm::DominatorTree dominators_;
  llvm::LoopInfo loops_;
  llvm::DenseMap<const llvm::BasicBlock*, Node> nodes_;
  std::vector<llvm::BasicBlock*> order_;
};

} // namespace specfold::codegen::cpu
