// A thread runs in order, and waits for a load only when it needs the value. The driver starts
// loads early within a block, but neither across branches nor across the turns of a loop.

#include "codegen/nvptx/loops.hpp"
#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/DomTreeUpdater.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::BasicBlock;
using llvm::Instruction;
using llvm::LoadInst;
using llvm::Value;

/// Whether it loads from a buffer that nothing writes during the launch.
bool is_invariant_load(const Instruction& instruction) {
  const auto* load = llvm::dyn_cast<LoadInst>(&instruction);
  return load != nullptr && load->isSimple() && load->getPointerAddressSpace() == global_space &&
         llvm::all_of(objects_of(load->getPointerOperand()), [](const Value* object) {
           const auto* buffer = llvm::dyn_cast<llvm::Argument>(object);
           return buffer != nullptr && buffer->hasNoAliasAttr() && buffer->onlyReadsMemory();
         });
}

bool is_group_barrier(const Instruction& instruction) {
  using namespace llvm::PatternMatch;
  return match(&instruction, m_Intrinsic<llvm::Intrinsic::nvvm_barrier_cta_sync_aligned_all>());
}

/// Loads of one block, and the branches that lead there from a block that every turn passes.
struct GuardedLoads {
  llvm::SmallVector<LoadInst*> loads;
  llvm::SmallVector<BasicBlock*, 2> way; ///< Each has one predecessor, which may pass it by.
};

std::optional<GuardedLoads> foreseeable_loads(BasicBlock& block, const llvm::Loop& loop,
                                              const llvm::DominatorTree& dominators) {
  GuardedLoads found;
  for (Instruction& instruction : block)
    if (is_invariant_load(instruction) && is_foreseeable(instruction.getOperand(0), loop))
      found.loads.push_back(llvm::cast<LoadInst>(&instruction));
  if (found.loads.empty()) return std::nullopt;
  for (BasicBlock* at = &block; !dominators.dominates(at, loop.getLoopLatch());) {
    found.way.push_back(at);
    at = at->getSinglePredecessor();
    const auto* branch = at ? llvm::dyn_cast<llvm::BranchInst>(at->getTerminator()) : nullptr;
    if (branch == nullptr || !branch->isConditional() ||
        !is_foreseeable(branch->getCondition(), loop))
      return std::nullopt;
  }
  return found;
}

/// Makes the loads for `turn` if it `runs` and reaches them, and gives zeros otherwise.
llvm::SmallVector<Value*> load_for(Turn& turn, Value* runs, const GuardedLoads& guarded,
                                   Builder& builder, Loops& loops) {
  for (BasicBlock* block : guarded.way)
    runs = builder.CreateAnd(
        turn.takes(llvm::cast<llvm::BranchInst>(*block->getSinglePredecessor()->getTerminator()),
                   block),
        runs);
  llvm::SmallVector<Instruction*> copies;
  for (LoadInst* load : guarded.loads) {
    copies.push_back(load->clone());
    copies.back()->setOperand(0, turn.value_of(load->getPointerOperand()));
  }
  Instruction* next = &*builder.GetInsertPoint();
  BasicBlock* head = next->getParent();
  llvm::DomTreeUpdater updater(loops.dominators, llvm::DomTreeUpdater::UpdateStrategy::Eager);
  Instruction* rejoin =
      llvm::SplitBlockAndInsertIfThen(runs, next, false, nullptr, &updater, &loops.info);
  builder.SetInsertPoint(next);
  llvm::SmallVector<Value*> values;
  for (Instruction* copy : copies) {
    copy->insertBefore(rejoin->getIterator());
    llvm::PHINode* value = builder.CreatePHI(copy->getType(), 2);
    value->addIncoming(copy, rejoin->getParent());
    value->addIncoming(llvm::Constant::getNullValue(copy->getType()), head);
    values.push_back(value);
  }
  return values;
}

void load_a_turn_ahead(const GuardedLoads& guarded, Instruction& barrier, llvm::Loop& loop,
                       Loops& loops) {
  Builder builder(loop.getLoopPreheader()->getTerminator());
  Turn first = Turn::first(builder, loop);
  const auto at_first = load_for(first, builder.getTrue(), guarded, builder, loops);
  builder.SetInsertPoint(&barrier);
  Turn present = Turn::present(builder, loop);
  Turn next = present.next();
  const auto later = load_for(next, present.continues(), guarded, builder, loops);

  for (const auto [index, load] : llvm::enumerate(guarded.loads)) {
    llvm::PHINode* value = llvm::PHINode::Create(load->getType(), 2, "", loop.getHeader()->begin());
    value->addIncoming(at_first[index], loop.getLoopPreheader());
    value->addIncoming(later[index], loop.getLoopLatch());
    replace(*load, value);
  }
}

/// The loads in front of a barrier of every turn are made for the next turn at that barrier.
void pipeline(llvm::Loop& loop, Loops& loops) {
  llvm::LoopBlocksRPO blocks(&loop);
  blocks.perform(&loops.info);
  llvm::SmallVector<GuardedLoads> chosen;
  unsigned registers = 0;
  for (BasicBlock* block : blocks) {
    if (loops.info.getLoopFor(block) != &loop) continue;
    auto barrier = block->begin();
    if (auto guarded = foreseeable_loads(*block, loop, loops.dominators)) {
      for (const LoadInst* load : guarded->loads) registers += registers_of(*load);
      barrier = guarded->loads.back()->getIterator();
      chosen.push_back(std::move(*guarded));
    }
    if (registers > tuning::registers_for_next_turn) return;
    barrier = std::find_if(barrier, block->end(), is_group_barrier);
    if (chosen.empty() || barrier == block->end() ||
        !loops.dominators.dominates(block, loop.getLoopLatch()))
      continue;
    // No more than that: a `Turn` would take the phis of LCSSA form for counters.
    loops.add_preheader(loop);
    for (const GuardedLoads& guarded : chosen) load_a_turn_ahead(guarded, *barrier, loop, loops);
    return;
  }
}

/// Blocks that run together, one after the other, with no loop between them.
class Chain {
public:
  Chain(BasicBlock& first, const llvm::DominatorTree& dominators)
      : dominators_(dominators), first_(&first) {}

  /// Moves the loads of the next block into the first. False if there was no room for some.
  bool raise_loads(BasicBlock& block) {
    blocks_.insert(&block);
    for (Instruction& load : llvm::make_early_inc_range(block)) {
      llvm::SmallSetVector<Instruction*, 8> steps;
      if (!is_invariant_load(load) || !gather(&load, steps, 0)) continue;
      registers_ += registers_of(load);
      if (registers_ > tuning::registers_for_later_blocks) return false;
      for (Instruction* step : steps) step->moveBefore(first_->getTerminator()->getIterator());
    }
    return true;
  }

private:
  /// Adds what must move for `value` to be there, each after its operands.
  bool gather(Value* value, llvm::SmallSetVector<Instruction*, 8>& steps, unsigned depth) const {
    auto* step = llvm::dyn_cast<Instruction>(value);
    if (step == nullptr || steps.contains(step)) return true;
    if (!blocks_.contains(step->getParent()))
      return dominators_.dominates(step->getParent(), first_);
    if (depth == tuning::max_estimate_depth || (depth != 0 && !is_pure(*step)) ||
        !llvm::all_of(step->operand_values(),
                      [&](Value* operand) { return gather(operand, steps, depth + 1); }))
      return false;
    steps.insert(step);
    return true;
  }

  const llvm::DominatorTree& dominators_;
  BasicBlock* first_;
  llvm::SmallPtrSet<BasicBlock*, 8> blocks_; ///< But for the first.
  unsigned registers_ = 0;
};

} // namespace

void load_for_next_turns(llvm::Function& kernel) {
  Loops loops(kernel);
  for (llvm::Loop* loop : loops.info.getLoopsInPreorder())
    if (contains(*loop, is_group_barrier) && has_foreseeable_end(*loop)) pipeline(*loop, loops);
}

void load_for_later_blocks(llvm::Function& kernel) {
  const llvm::DominatorTree dominators(kernel);
  const llvm::PostDominatorTree post_dominators(kernel);
  // Where the ways out of `block` meet again, if they are short and lead nowhere else.
  const auto join_of = [&](BasicBlock* block) -> BasicBlock* {
    BasicBlock* join = post_dominators.getNode(block)->getIDom()->getBlock();
    if (join == nullptr || dominators.getNode(join)->getIDom() != dominators.getNode(block))
      return nullptr;
    llvm::SmallSetVector<BasicBlock*, 8> region;
    region.insert(block);
    for (unsigned index = 0; index < region.size(); ++index) {
      if (index == tuning::max_skipped_blocks) return nullptr;
      for (BasicBlock* next : llvm::successors(region[index])) {
        if (dominators.dominates(next, region[index])) return nullptr;
        if (next != join) region.insert(next);
      }
    }
    const auto is_inside = [&](BasicBlock* before) { return region.contains(before); };
    return llvm::all_of(llvm::predecessors(join), is_inside) ? join : nullptr;
  };

  llvm::SmallPtrSet<BasicBlock*, 16> done;
  for (BasicBlock* first : llvm::ReversePostOrderTraversal(&kernel)) {
    if (done.contains(first)) continue;
    Chain chain(*first, dominators);
    for (BasicBlock* block = join_of(first); block != nullptr && chain.raise_loads(*block);
         block = join_of(block))
      done.insert(block);
  }
}

} // namespace specfold::codegen::nvptx
