#include "codegen/cpu/group/group_loops.hpp"
#include "codegen/cpu/progress/progress.hpp"
#include "codegen/cpu/progress/waiting.hpp"
#include "codegen/cpu/tuning.hpp"
#include "spirv_to_llvm/builtins.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <utility>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// A work-item must not pause between a failed try and its undoing, as in
/// `while (atomic_inc(lock)) atomic_dec(lock)`, which an optimizer turns so that the try comes
/// last.
Instruction* place_for_pause(const Loop& loop, const BlockTree& tree) {
  Instruction* start = &*loop.getHeader()->getFirstInsertionPt();
  Instruction* place = start;
  bool follows_undoing = false;
  for (BasicBlock* block : tree.order().slice(tree.position(loop.getHeader()), loop.getNumBlocks()))
    for (Instruction& access : *block) {
      if (!isa<AtomicRMWInst, AtomicCmpXchgInst, StoreInst>(access)) continue;
      if (access.use_empty()) {
        follows_undoing = true;
        place = start;
      } else if (std::exchange(follows_undoing, false) && tree.loops().getLoopFor(block) == &loop &&
                 tree.dominates(block, loop.getLoopLatch())) {
        place = &access;
      }
    }
  return place;
}

PHINode* count_rounds(const Loop& loop) {
  IRBuilder<> builder(loop.getHeader(), loop.getHeader()->begin());
  PHINode* rounds = builder.CreatePHI(builder.getInt32Ty(), 2, "rounds");
  builder.SetInsertPoint(loop.getLoopLatch()->getTerminator());
  Value* more = builder.CreateAdd(rounds, builder.getInt32(1));
  for (BasicBlock* from : predecessors(loop.getHeader()))
    rounds->addIncoming(loop.contains(from) ? more : builder.getInt32(1), from);
  return rounds;
}

void add_pause(Instruction& place, Value* rounds) {
  IRBuilder<> builder(&place);
  Value* is_due = builder.CreateIsNull(
      builder.CreateURem(rounds, builder.getInt32(tuning::rounds_before_pause)));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(is_due, &place, /*Unreachable=*/false));
  spirv_to_llvm::call_builtin(builder, spirv_to_llvm::Builtin::barrier, builder.getVoidTy())
      ->setMetadata(pause_mark, MDNode::get(builder.getContext(), {}));
}

} // namespace

bool add_pauses(Kernel& kernel) {
  if (!can_communicate(*kernel.function)) return false;
  const BlockTree tree(*kernel.function);
  SmallVector<std::pair<Instruction*, Value*>> pauses;
  for (const Loop* loop : find_waiting_loops(kernel, tree))
    pauses.emplace_back(place_for_pause(*loop, tree), count_rounds(*loop));
  for (const auto& [place, rounds] : pauses) add_pause(*place, rounds);
  return !pauses.empty();
}

} // namespace specfold::codegen::cpu
