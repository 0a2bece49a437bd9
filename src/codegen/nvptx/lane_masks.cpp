// After a branch, a vote says which lanes have taken it. Where paths join, the lanes are those that
// set out, less those that have missed the join. A lane that has ended drops out of any vote by
// itself. One that has only gone round the join would be waited for in vain, so all such detours
// are first led through the block before it.

#include "codegen/nvptx/lane_masks.hpp"

#include "codegen/common/variables.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace specfold::codegen::nvptx {

using llvm::BasicBlock;
using llvm::Value;

namespace {

Value* ballot(Builder& builder, Value* mask, Value* condition) {
  return builder.CreateIntrinsic(llvm::Intrinsic::nvvm_vote_ballot_sync, {mask, condition});
}

} // namespace

LaneMasks::LaneMasks(llvm::Function& kernel) : kernel_(kernel) {
  analyze();
  if (find_bypassed_join() == nullptr) return;
  std::vector<llvm::AllocaInst*> variables = move_values_to_variables(kernel);
  while (BasicBlock* join = find_bypassed_join()) {
    gather_before(join, variables);
    analyze();
  }
  move_variables_to_values(kernel, variables);
}

void LaneMasks::analyze() {
  dominators_.recalculate(kernel_);
  loops_.releaseMemory();
  loops_.analyze(dominators_);
  before_meetings_.clear();
  for (llvm::CallInst* call : find_all<llvm::CallInst>(kernel_))
    if (call->isConvergent()) before_meetings_.insert(call->getParent());
  for (std::size_t next = 0; next < before_meetings_.size(); ++next)
    before_meetings_.insert_range(llvm::predecessors(before_meetings_[next]));
}

/// The nearest dominator in the same loop.
BasicBlock* LaneMasks::origin(BasicBlock* block) const {
  const llvm::DomTreeNode* node = dominators_.getNode(block)->getIDom();
  while (loops_.getLoopFor(node->getBlock()) != loops_.getLoopFor(block)) node = node->getIDom();
  return node->getBlock();
}

LaneMasks::Approach LaneMasks::approach(BasicBlock* block) const {
  BasicBlock* start = origin(block);
  BlockSet between(llvm::from_range, llvm::predecessors(block));
  for (std::size_t next = 0; next < between.size(); ++next)
    if (between[next] != start) between.insert_range(llvm::predecessors(between[next]));

  Approach approach;
  for (BasicBlock* from : between) {
    for (BasicBlock* to : BlockSet(llvm::from_range, llvm::successors(from))) {
      if (to == block)
        approach.arrivals.push_back({from, to});
      else if (!before_meetings_.contains(to))
        approach.has_exits = true;
      else if (to == start || !between.contains(to))
        approach.detours.push_back({from, to});
    }
  }
  return approach;
}

/// Among the blocks whose masks the collectives need, the first that some lanes can go round.
BasicBlock* LaneMasks::find_bypassed_join() const {
  BlockSet needed;
  for (llvm::CallInst* call : find_all<llvm::CallInst>(kernel_))
    if (is_collective(*call)) needed.insert(call->getParent());
  for (std::size_t next = 0; next < needed.size(); ++next) {
    BasicBlock* block = needed[next];
    if (loops_.isLoopHeader(block))
      needed.insert_range(llvm::predecessors(block));
    else if (!block->isEntryBlock())
      needed.insert(origin(block));
  }
  for (BasicBlock* block : llvm::ReversePostOrderTraversal<llvm::Function*>(&kernel_))
    if (needed.contains(block) && !block->isEntryBlock() && !loops_.isLoopHeader(block) &&
        block->getUniquePredecessor() != origin(block) && !approach(block).detours.empty())
      return block;
  return nullptr;
}

/// Each edge notes where it led, and goes to one new block instead, which sends the lanes on.
void LaneMasks::gather_before(BasicBlock* join, std::vector<llvm::AllocaInst*>& variables) {
  const Approach paths = approach(join);
  Builder builder(&kernel_.getEntryBlock().front());
  llvm::AllocaInst* goal = variables.emplace_back(builder.CreateAlloca(builder.getInt32Ty()));
  BasicBlock* gather = add_block(builder, "gather");
  BlockSet goals;
  for (const Edge& edge : llvm::concat<const Edge>(paths.arrivals, paths.detours)) {
    goals.insert(edge.to);
    builder.SetInsertPoint(add_block(builder, "to_gather"));
    edge.from->getTerminator()->replaceSuccessorWith(edge.to, builder.GetInsertBlock());
    builder.CreateStore(builder.getInt32(llvm::find(goals, edge.to) - goals.begin()), goal);
    builder.CreateBr(gather);
  }

  builder.SetInsertPoint(gather);
  Value* own = builder.CreateLoad(builder.getInt32Ty(), goal);
  for (const auto [number, block] : llvm::enumerate(goals.getArrayRef().drop_back())) {
    BasicBlock* others = add_block(builder, "send_on");
    builder.CreateCondBr(builder.CreateICmpEQ(own, builder.getInt32(number)), block, others);
    builder.SetInsertPoint(others);
  }
  builder.CreateBr(goals.back());
}

Value* LaneMasks::in(BasicBlock* block) {
  if (Value* known = masks_.lookup(block)) return known;
  Value* mask = derive(block);
  return masks_[block] = mask;
}

Value* LaneMasks::derive(BasicBlock* block) {
  if (loops_.isLoopHeader(block)) {
    Builder builder(block, block->begin());
    llvm::PHINode* mask = builder.CreatePHI(builder.getInt32Ty(), 2, "lanes");
    masks_[block] = mask;
    for (BasicBlock* from : llvm::predecessors(block)) mask->addIncoming(along(from, block), from);
    return mask;
  }
  BasicBlock* start = origin(block);
  if (block->getUniquePredecessor() == start) return along(start, block);
  Value* mask = in(start);
  if (!approach(block).has_exits) return mask;
  Builder builder(block, block->getFirstNonPHIIt());
  return builder.CreateAnd(mask, ballot(builder, mask, builder.getTrue()));
}

Value* LaneMasks::along(BasicBlock* from, BasicBlock* to) {
  Value* mask = in(from);
  if (from->getUniqueSuccessor() != nullptr) return mask;
  auto* branch = llvm::cast<llvm::BranchInst>(from->getTerminator());
  Builder builder(branch);
  Value* taken = ballot(builder, mask, branch->getCondition());
  return builder.CreateAnd(mask, branch->getSuccessor(0) == to ? taken : builder.CreateNot(taken));
}

} // namespace specfold::codegen::nvptx
