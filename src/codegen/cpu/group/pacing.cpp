#include "codegen/cpu/group/pacing.hpp"

#include "codegen/cpu/instructions.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

constexpr StringLiteral pacing_mark = "specfold.pacing";

struct PacedLoop {
  CallInst* barrier;
  BasicBlock* preheader;
  BasicBlock* header;
  BasicBlock* latch;
};

/// Wraps the loop in another, which gets the barrier.
void wrap_in_turns(const PacedLoop& loop) {
  BasicBlock* turn = SplitEdge(loop.preheader, loop.header);
  turn = turn->splitBasicBlock(turn->getTerminator(), "turn");
  BasicBlock* before = turn->getSinglePredecessor();
  BasicBlock* again = SplitEdge(loop.latch, loop.header);

  IRBuilder<> builder(turn->getTerminator());
  for (PHINode& carried : loop.header->phis()) {
    PHINode* outer = builder.CreatePHI(carried.getType(), 2);
    outer->addIncoming(carried.getIncomingValueForBlock(turn), before);
    outer->addIncoming(carried.getIncomingValueForBlock(again), again);
    carried.setIncomingValueForBlock(turn, outer);
  }
  loop.barrier->moveBefore(turn->getTerminator()->getIterator());

  builder.SetInsertPoint(loop.header->begin());
  PHINode* rounds = builder.CreatePHI(builder.getInt32Ty(), 2, "rounds_left");
  again->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(again);
  Value* fewer = builder.CreateSub(rounds, builder.getInt32(1));
  builder.CreateCondBr(builder.CreateIsNotNull(fewer), loop.header, turn);
  rounds->addIncoming(builder.getInt32(rounds_per_pace(*loop.barrier)), turn);
  rounds->addIncoming(fewer, again);
}

} // namespace

void add_pacing_barrier(BasicBlock& header, unsigned rounds) {
  IRBuilder<> builder(&header, header.getFirstInsertionPt());
  spirv_to_llvm::call_builtin(builder, spirv_to_llvm::Builtin::barrier, builder.getVoidTy())
      ->setMetadata(pacing_mark, MDNode::get(header.getContext(),
                                             ConstantAsMetadata::get(builder.getInt32(rounds))));
}

unsigned rounds_per_pace(const Instruction& barrier) {
  const MDNode* mark = barrier.getMetadata(pacing_mark);
  return mark != nullptr ? mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue() : 0;
}

bool lengthen_paces(Function& function) {
  auto barriers = find_calls(function, spirv_to_llvm::Builtin::barrier);
  erase_if(barriers, [](const CallInst* barrier) { return rounds_per_pace(*barrier) == 0; });
  if (barriers.empty()) return false;

  const LoopInfo loops{DominatorTree(function)};
  SmallVector<PacedLoop> paced;
  for (CallInst* barrier : barriers)
    if (const Loop* loop = loops.getLoopFor(barrier->getParent());
        loop != nullptr && loop->isLoopSimplifyForm())
      paced.push_back({barrier, loop->getLoopPreheader(), loop->getHeader(), loop->getLoopLatch()});
  for_each(paced, wrap_in_turns);
  return true;
}

} // namespace specfold::codegen::cpu
