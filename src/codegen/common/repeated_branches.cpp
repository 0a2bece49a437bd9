#include "codegen/common/repeated_branches.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

namespace specfold::codegen {

using namespace llvm;

namespace {

/// Fewer cost less than the second copy of what lies between them.
constexpr std::size_t min_repeated_tests = 4;
constexpr unsigned max_condition_depth = 4;

/// So that all work-items go the same way.
bool follows_from_arguments(const Value* value, unsigned depth = 0) {
  if (isa<Argument, Constant>(value)) return true;
  return depth < max_condition_depth && isa<CmpInst, BinaryOperator, CastInst, SelectInst>(value) &&
         all_of(
             cast<User>(value)->operand_values(),
             [&](const Value* operand) { return follows_from_arguments(operand, depth + 1); });
}

bool can_copy(const BasicBlock& block) {
  return none_of(block, [](const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    return isa<AllocaInst>(instruction) || (call != nullptr && call->isConvergent());
  });
}

/// Where the ways meet again, if each is at most one block. Otherwise null.
BasicBlock* join_of(BranchInst& test) {
  const auto end_of = [](BasicBlock* way) {
    if (way->getSinglePredecessor() == nullptr) return way;
    return can_copy(*way) ? way->getSingleSuccessor() : nullptr;
  };
  BasicBlock* join = end_of(test.getSuccessor(0));
  return join != nullptr && join == end_of(test.getSuccessor(1)) && join->hasNPredecessors(2)
             ? join
             : nullptr;
}

/// The tests of one condition that follow `first` without a gap, and `first` itself.
SmallVector<BranchInst*> run_from(BranchInst& first) {
  SmallVector<BranchInst*> tests;
  for (BranchInst* test = &first;
       test != nullptr && test->isConditional() && test->getCondition() == first.getCondition();) {
    BasicBlock* join = join_of(*test);
    if (join == nullptr) break;
    tests.push_back(test);
    test = can_copy(*join) ? dyn_cast<BranchInst>(join->getTerminator()) : nullptr;
  }
  return tests;
}

void split_run(ArrayRef<BranchInst*> tests) {
  Value* condition = tests.front()->getCondition();
  BasicBlock* before = tests.front()->getParent();
  BasicBlock* start = before->splitBasicBlock(tests.front());
  BasicBlock* end = join_of(*tests.back());
  BasicBlock* after = end->splitBasicBlock(end->getFirstNonPHIIt());
  SmallSetVector<BasicBlock*, 16> blocks;
  for (BranchInst* test : tests) {
    blocks.insert(test->getParent());
    blocks.insert_range(test->successors());
  }
  blocks.insert(end);

  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock*> copies;
  for (BasicBlock* block : blocks)
    copy_of[block] = copies.emplace_back(CloneBasicBlock(block, copy_of, "", block->getParent()));
  remapInstructionsInBlocks(copies, copy_of);

  IRBuilder<> builder(after, after->begin());
  const auto is_outside = [&](const Use& use) {
    return !blocks.contains(cast<Instruction>(use.getUser())->getParent());
  };
  for (BasicBlock* block : blocks)
    for (Instruction& value : *block) {
      if (none_of(value.uses(), is_outside)) continue;
      PHINode* either = builder.CreatePHI(value.getType(), 2);
      value.replaceUsesWithIf(either, is_outside);
      either->addIncoming(&value, end);
      either->addIncoming(copy_of[&value], cast<BasicBlock>(copy_of[end]));
    }

  for (BranchInst* test : tests) {
    test->setCondition(builder.getTrue());
    cast<BranchInst>(copy_of[test])->setCondition(builder.getFalse());
  }
  builder.SetInsertPoint(before->getTerminator());
  builder.CreateCondBr(condition, start, cast<BasicBlock>(copy_of[start]));
  before->getTerminator()->eraseFromParent();
}

} // namespace

void merge_repeated_branches(Function& kernel) {
  SmallVector<BranchInst*> tests;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&kernel))
    if (auto* test = dyn_cast<BranchInst>(block->getTerminator()); test && test->isConditional())
      tests.push_back(test);
  for (BranchInst* first : tests) {
    if (isa<Constant>(first->getCondition()) || !follows_from_arguments(first->getCondition()))
      continue;
    if (const auto run = run_from(*first); run.size() >= min_repeated_tests) split_run(run);
  }
}

} // namespace specfold::codegen
