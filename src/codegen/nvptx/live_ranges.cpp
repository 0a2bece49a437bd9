// InstCombine sinks all that only the final block uses into that block, past any number of
// branches. The operands of a long sum then stay in registers, or are spilled, until the end.

#include "codegen/nvptx/stages.hpp"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using Steps = llvm::SmallSetVector<Instruction*, 8>;

/// Whether fewer registers are live after `steps` than before them.
bool frees_registers(const Steps& steps, const BasicBlock& home) {
  const auto is_later = [&](llvm::User* user) {
    auto* instruction = llvm::cast<Instruction>(user);
    return instruction->getParent() == &home && !steps.contains(instruction);
  };
  llvm::SmallPtrSet<llvm::Value*, 16> operands;
  int gain = 0;
  for (Instruction* step : steps) {
    if (llvm::any_of(step->users(), is_later)) gain -= static_cast<int>(registers_of(*step));
    for (llvm::Value* operand : step->operand_values())
      if (auto* source = llvm::dyn_cast<Instruction>(operand);
          source != nullptr && source->getParent() != &home && operands.insert(source).second &&
          llvm::none_of(source->users(), is_later))
        gain += static_cast<int>(registers_of(*source));
  }
  return gain > 0;
}

void raise_from(BasicBlock& last, const llvm::DominatorTree& dominators,
                const llvm::PostDominatorTree& post_dominators, const llvm::LoopInfo& loops) {
  // The blocks outside loops that run whenever `last` does and only then, nearest first.
  llvm::SmallVector<BasicBlock*> stations{&last};
  llvm::DenseMap<const BasicBlock*, unsigned> station_after{{&last, 0}};
  for (auto* node = dominators.getNode(&last)->getIDom(); node != nullptr; node = node->getIDom()) {
    BasicBlock* block = node->getBlock();
    if (loops.getLoopFor(block) == nullptr && post_dominators.dominates(&last, block))
      stations.push_back(block);
    station_after[block] = stations.size() - 1;
  }

  llvm::DenseMap<const llvm::Value*, unsigned> earliest;
  for (Instruction& instruction : last) {
    unsigned station = is_pure(instruction) ? stations.size() - 1 : 0;
    for (const llvm::Value* operand : instruction.operand_values())
      if (const auto* source = llvm::dyn_cast<Instruction>(operand))
        station = std::min(station, source->getParent() == &last
                                        ? earliest.lookup(source)
                                        : station_after.lookup(source->getParent()));
    earliest[&instruction] = station;
  }
  std::vector<llvm::SmallVector<Instruction*, 0>> ready(stations.size());
  for (Instruction& instruction : last) ready[earliest[&instruction]].push_back(&instruction);

  // What gains nothing at one station may do so together with what is ready at the next.
  Steps steps;
  for (std::size_t station = stations.size() - 1; station > 0; --station) {
    steps.insert_range(ready[station]);
    if (ready[station].empty() || !frees_registers(steps, last)) continue;
    for (Instruction* step : steps.takeVector())
      step->moveBefore(stations[station]->getTerminator()->getIterator());
  }
}

} // namespace

void shorten_live_ranges(llvm::Function& kernel) {
  if (kernel.size() == 1) return;
  const llvm::DominatorTree dominators(kernel);
  const llvm::PostDominatorTree post_dominators(kernel);
  const llvm::LoopInfo loops(dominators);
  for (BasicBlock& block : kernel)
    if (llvm::isa<llvm::ReturnInst>(block.getTerminator()) &&
        dominators.isReachableFromEntry(&block))
      raise_from(block, dominators, post_dominators, loops);
}

} // namespace specfold::codegen::nvptx
