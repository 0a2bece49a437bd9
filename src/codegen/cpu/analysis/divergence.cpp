#include "codegen/cpu/analysis/divergence.hpp"

#include "codegen/checks/checks.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/IR/GlobalVariable.h>

#include <map>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

SmallVector<BasicBlock*> exits_of(const Loop& loop) {
  SmallVector<BasicBlock*> exits;
  loop.getUniqueExitBlocks(exits);
  return exits;
}

/// An atomic or a call with effects gives each caller a result of its own.
bool acts_once_each(const Instruction& instruction) {
  if (isa<FenceInst>(instruction)) return false;
  return instruction.isAtomic() || instruction.isVolatile() ||
         (isa<CallInst>(instruction) && instruction.mayHaveSideEffects());
}

/// Vectors take turns, so a load that the optimizer has speculated may see an earlier one's store.
bool reads_unchanging_memory(const Instruction& instruction) {
  const auto* load = dyn_cast<LoadInst>(&instruction);
  return load != nullptr && all_of(objects_of(load->getPointerOperand()), [](const Value* object) {
           if (const auto* variable = dyn_cast<GlobalVariable>(object))
             return variable->isConstant();
           const auto* argument = dyn_cast<Argument>(object);
           return argument != nullptr && argument->hasNoAliasAttr() && argument->onlyReadsMemory();
         });
}

} // namespace

Divergence::Divergence(const BlockTree& tree, Classifier classify)
    : tree_(tree), classify_(std::move(classify)) {
  for (const BasicBlock* block : tree.order())
    for (const Instruction& instruction : *block)
      if (classify_(instruction) == Variance::always) mark_varying(instruction);

  while (!pending_.empty()) {
    const Instruction* instruction = pending_.pop_back_val();
    if (instruction->isTerminator()) {
      auto* block = const_cast<BasicBlock*>(instruction->getParent());
      follow_paths(block, to_vector(successors(block)));
    }
    for (const User* user : instruction->users()) mark_varying(*cast<Instruction>(user));
  }
}

bool Divergence::keeps_together(const BasicBlock* block, const BasicBlock* ancestor) const {
  for (; block != ancestor; block = tree_.parent(block))
    if (is_partial(block)) return false;
  return true;
}

void Divergence::mark_varying(const Instruction& instruction) {
  if (classify_(instruction) != Variance::never && varying_.insert(&instruction).second)
    pending_.push_back(&instruction);
}

void Divergence::mark_join(const BasicBlock* block) {
  if (!joins_.insert(block).second) return;
  for (const PHINode& phi : block->phis()) mark_varying(phi);
}

void Divergence::mark_divergent(const Loop& loop) {
  if (!partial_.insert(loop.getHeader()).second) return;
  const auto exits = exits_of(loop);
  for (const BasicBlock* exit : exits) mark_join(exit);
  follow_paths(loop.getLoopPreheader(), exits);
}

// Advances the earliest path until one is left. Each path carries the label of the block where it
// began or last merged, so a block that two labels reach is a join.
void Divergence::follow_paths(const BasicBlock* source, ArrayRef<BasicBlock*> targets) {
  const Loop* loop = tree_.loops().getLoopFor(source);
  std::map<unsigned, const BasicBlock*> labels;
  bool escaped = false;
  const auto advance_to = [&](const BasicBlock* block, const BasicBlock* label) {
    if (loop != nullptr && (block == loop->getHeader() || !loop->contains(block))) {
      escaped = true;
      return;
    }
    const auto [known, is_new] = labels.try_emplace(tree_.position(block), label);
    if (is_new || known->second == label) return;
    known->second = block;
    mark_join(block);
  };

  for (const BasicBlock* target : targets) advance_to(target, target);
  while (labels.size() > (escaped ? 0 : 1)) {
    const auto [position, label] = *labels.begin();
    labels.erase(labels.begin());
    BasicBlock* block = tree_.order()[position];
    if (tree_.position(source) >= tree_.position(tree_.parent(block))) partial_.insert(block);

    const Loop* inner = tree_.loop_headed_by(block);
    const SmallVector<BasicBlock*> next =
        inner != nullptr ? exits_of(*inner) : SmallVector<BasicBlock*>(successors(block));
    escaped |= next.empty();
    for (const BasicBlock* successor : next) advance_to(successor, label);
  }

  if (!labels.empty()) meeting_points_[source] = tree_.order()[labels.begin()->first];
  if (escaped && loop != nullptr) mark_divergent(*loop);
}

Variance across_lanes(const Instruction& instruction) {
  if (const auto index = index_of(&instruction)) {
    const bool along_lanes = index->kind == Index::lane || index->kind == Index::work_item;
    return along_lanes ? Variance::always : Variance::never;
  }
  if (checks::is_all_below(&instruction)) return Variance::never;
  switch (spirv_to_llvm::builtin_of(&instruction).value_or(Builtin::math)) {
  case Builtin::barrier:
  case Builtin::sub_group_barrier:
  case Builtin::sub_group_ballot:
  case Builtin::sub_group_reduce: return Variance::never;
  case Builtin::sub_group_inclusive_scan:
  case Builtin::sub_group_exclusive_scan:
  case Builtin::sub_group_shuffle: return Variance::always;
  default: return acts_once_each(instruction) ? Variance::always : Variance::follows_operands;
  }
}

Variance across_vectors(const Instruction& instruction) {
  if (const auto index = index_of(&instruction))
    return index->kind == Index::vector ? Variance::always : Variance::never;
  if (spirv_to_llvm::builtin_of(&instruction) == Builtin::barrier) return Variance::never;
  const bool is_own = isa<AllocaInst>(instruction) || acts_once_each(instruction) ||
                      (instruction.mayReadFromMemory() && !reads_unchanging_memory(instruction));
  return is_own ? Variance::always : Variance::follows_operands;
}

} // namespace specfold::codegen::cpu
