#include "codegen/cpu/analysis/block_tree.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>

namespace specfold::codegen::cpu {

using namespace llvm;

BlockTree::BlockTree(Function& function) : dominators_(function), loops_(dominators_) {
  BasicBlock* entry = &function.getEntryBlock();
  nodes_[entry] = {};
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    if (block == entry) continue;
    BasicBlock* parent = dominators_.getNode(block)->getIDom()->getBlock();
    for (Loop* loop = loops_.getLoopFor(parent); loop != nullptr && !loop->contains(block);
         loop = loop->getParentLoop())
      parent = loop->getLoopPreheader();
    nodes_[block].parent = parent;
    nodes_[parent].children.push_back(block);
  }

  for (SmallVector<BasicBlock*> pending{entry}; !pending.empty();) {
    BasicBlock* block = pending.pop_back_val();
    nodes_[block].position = order_.size();
    order_.push_back(block);
    append_range(pending, reverse(children(block)));
  }
}

Loop* BlockTree::loop_headed_by(const BasicBlock* block) const {
  return loops_.isLoopHeader(block) ? loops_.getLoopFor(block) : nullptr;
}

} // namespace specfold::codegen::cpu
