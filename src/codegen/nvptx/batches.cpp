// A loop such as `for (i = id; i < n; i += stride)` has no count short of a division, and none at
// all if `i` may wrap. But its tests can be made ahead of the turns that they guard.

#include "codegen/nvptx/loops.hpp"
#include "codegen/nvptx/stages.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

#include <deque>

namespace specfold::codegen::nvptx {
namespace {

using llvm::BasicBlock;
using llvm::PHINode;
using llvm::Value;

Value* copy_of(const llvm::ValueToValueMapTy& copies, Value* value) {
  Value* copy = copies.lookup(value);
  return copy != nullptr ? copy : value;
}

/// Ends `gate` with the test whether at least `turns` will run. Returns the branch whose first
/// successor is left for that case; all other ways lead into the loop.
llvm::BranchInst* test_for_turns(BasicBlock& gate, const llvm::Loop& loop, unsigned turns) {
  Builder builder(gate.getTerminator());
  std::deque<Turn> foreseen;
  foreseen.push_back(Turn::first(builder, loop));
  llvm::SmallVector<Value*> tests;
  while (foreseen.size() < turns) {
    tests.push_back(foreseen.back().continues());
    foreseen.push_back(foreseen.back().next());
  }
  Value* is_full = builder.CreateAnd(tests);
  BasicBlock* rest = gate.splitBasicBlock(gate.getTerminator(), "rest");
  gate.getTerminator()->eraseFromParent();
  llvm::BranchInst* onward = Builder(&gate).CreateCondBr(is_full, rest, rest);
  // A loop that a large launch runs only once should not pay for all the tests.
  if (auto* first = llvm::dyn_cast<llvm::Instruction>(tests.front());
      turns > 2 && first != nullptr && first->getParent() == &gate) {
    BasicBlock* others = gate.splitBasicBlock(first->getNextNode());
    gate.getTerminator()->eraseFromParent();
    Builder(&gate).CreateCondBr(first, others, rest);
  }
  return onward;
}

/// Puts a block between the loop and its predecessor, which passes the first values on by phis.
BasicBlock* add_gate(const llvm::Loop& loop) {
  BasicBlock* header = loop.getHeader();
  BasicBlock* before = loop.getLoopPredecessor();
  BasicBlock* gate = BasicBlock::Create(header->getContext(), "batch", header->getParent(), header);
  before->getTerminator()->replaceSuccessorWith(header, gate);
  Builder builder(gate);
  for (PHINode& phi : header->phis()) {
    const int edge = phi.getBasicBlockIndex(before);
    PHINode* start = builder.CreatePHI(phi.getType(), 2);
    start->addIncoming(phi.getIncomingValue(edge), before);
    phi.setIncomingValue(edge, start);
    phi.setIncomingBlock(edge, gate);
  }
  builder.CreateBr(header);
  return gate;
}

/// Copies one turn, in which the header's phis have `values`.
void copy_turn(const llvm::Loop& loop, llvm::ArrayRef<Value*> values,
               llvm::ValueToValueMapTy& copies) {
  BasicBlock* header = loop.getHeader();
  llvm::SmallVector<BasicBlock*> blocks;
  for (BasicBlock* block : loop.blocks()) {
    copies[block] = blocks.emplace_back(llvm::CloneBasicBlock(block, copies));
    blocks.back()->insertInto(header->getParent(), header);
  }
  for (const auto [phi, value] : llvm::zip_equal(header->phis(), values)) {
    llvm::cast<PHINode>(copies[&phi])->eraseFromParent();
    copies[&phi] = value;
  }
  llvm::remapInstructionsInBlocks(blocks, copies);
}

} // namespace

void add_batch_loop(const llvm::Loop& loop, unsigned turns) {
  BasicBlock* header = loop.getHeader();
  BasicBlock* latch = loop.getLoopLatch();
  BasicBlock* exit = loop.getExitBlock();
  BasicBlock* gate = add_gate(loop);
  llvm::BranchInst* onward = test_for_turns(*gate, loop, turns);

  llvm::SmallVector<Value*> values(llvm::make_pointer_range(gate->phis()));
  for (unsigned turn = 1; turn <= turns; ++turn) {
    llvm::ValueToValueMapTy copies;
    copy_turn(loop, values, copies);
    auto* start = llvm::cast<BasicBlock>(copies[header]);
    auto* end = llvm::cast<BasicBlock>(copies[latch]);
    onward->setSuccessor(0, start);
    for (const auto [phi, value] : llvm::zip_equal(header->phis(), values))
      value = copy_of(copies, phi.getIncomingValueForBlock(latch));
    if (turn < turns) {
      end->getTerminator()->eraseFromParent();
      onward = llvm::BranchInst::Create(header, end);
      continue;
    }
    end->getTerminator()->replaceSuccessorWith(start, gate);
    for (const auto [phi, value] : llvm::zip_equal(gate->phis(), values))
      phi.addIncoming(value, end);
    for (PHINode& phi : exit->phis())
      phi.addIncoming(copy_of(copies, phi.getIncomingValueForBlock(latch)), end);
  }
}

} // namespace specfold::codegen::nvptx
