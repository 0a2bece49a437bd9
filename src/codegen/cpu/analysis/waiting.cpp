#include "codegen/cpu/analysis/waiting.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool observes_others(const Instruction& instruction) {
  return (instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty();
}

/// It is computed from something that the loop carries from one round to the next.
bool advances(const Value* address, const Loop& loop) {
  SmallSetVector<const Value*, 8> sources;
  sources.insert(address);
  for (std::size_t next = 0; next < sources.size(); ++next) {
    const auto* source = dyn_cast<Instruction>(sources[next]);
    if (source == nullptr || !loop.contains(source)) continue;
    if (isa<PHINode>(source) && source->getParent() == loop.getHeader()) return true;
    sources.insert_range(source->operand_values());
  }
  return false;
}

/// Reads the same place on every round, without itself moving it on as a counter does.
bool polls(const Instruction& instruction, const Loop& loop) {
  if (!observes_others(instruction) || advances(instruction.getOperand(0), loop)) return false;
  const auto* update = dyn_cast<AtomicRMWInst>(&instruction);
  if (update == nullptr) return true;
  const auto* amount = dyn_cast<Constant>(update->getValOperand());
  const bool counts = is_contained({AtomicRMWInst::Add, AtomicRMWInst::Sub, AtomicRMWInst::FAdd},
                                   update->getOperation());
  return !counts || (amount != nullptr && amount->isNullValue());
}

/// It is exactly what was read at `address` last.
bool is_last_seen(const Value* value, const Value* address, const Loop& loop, unsigned depth = 4) {
  const auto* source = dyn_cast<Instruction>(value);
  if (source == nullptr || !loop.contains(source) || depth == 0) return false;
  if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(source))
    return source->getOperand(0)->stripPointerCasts() == address->stripPointerCasts();
  if (!isa<PHINode, BitCastInst, FreezeInst, ExtractValueInst>(source)) return false;
  return any_of(source->operand_values(), [&](const Value* operand) {
    return is_last_seen(operand, address, loop, depth - 1);
  });
}

/// An exchange that every round tries against what it last saw always lets one lane through.
bool is_lock_free(const Instruction& instruction, const Loop& loop,
                  const DominatorTree& dominators) {
  const auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
  return exchange != nullptr && loop.getLoopLatch() != nullptr &&
         dominators.dominates(exchange->getParent(), loop.getLoopLatch()) &&
         is_last_seen(exchange->getCompareOperand(), exchange->getPointerOperand(), loop);
}

} // namespace

bool may_wait_for_others(Function& function) {
  if (none_of(instructions(function), observes_others)) return false;
  const DominatorTree dominators(function);
  const LoopInfo loops(dominators);
  // A loop that only repeats an inner one's lock-free update waits for no one either.
  return any_of(loops.getLoopsInPreorder(), [&](const Loop* loop) {
    bool is_polling = false;
    for (const BasicBlock* block : loop->blocks()) {
      for (const Instruction& instruction : *block) {
        if (is_lock_free(instruction, *loops.getLoopFor(block), dominators)) return false;
        is_polling |= polls(instruction, *loop);
      }
    }
    return is_polling;
  });
}

} // namespace specfold::codegen::cpu
