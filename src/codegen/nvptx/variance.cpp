#include "codegen/nvptx/variance.hpp"

#include <llvm/Analysis/PostDominators.h>

namespace specfold::codegen::nvptx {
namespace {

/// Nothing unless each copy can run the region alone, and leaves it values only through phis.
std::optional<Fork> find_fork(llvm::BasicBlock* block, const llvm::DominatorTree& dominators,
                              const llvm::PostDominatorTree& post_dominators) {
  Fork fork{block, post_dominators.getNode(block)->getIDom()->getBlock()};
  if (fork.join == nullptr) return std::nullopt;
  const auto follow = [&](llvm::BasicBlock* from) {
    for (llvm::BasicBlock* next : llvm::successors(from))
      if (next != fork.join) fork.region.insert(next);
  };
  follow(block);
  for (std::size_t i = 0; i < fork.region.size(); ++i) {
    llvm::BasicBlock* inside = fork.region[i];
    if (dominators.dominates(inside, block) || dominators.dominates(inside, fork.join) ||
        has_barrier(*inside))
      return std::nullopt;
    follow(inside);
  }
  return fork;
}

} // namespace

std::optional<Variance> Variance::of(llvm::Function& kernel,
                                     llvm::function_ref<bool(const llvm::Instruction&)> is_source) {
  const llvm::DominatorTree dominators(kernel);
  const llvm::PostDominatorTree post_dominators(kernel);
  Variance variance;
  llvm::SmallVector<llvm::Instruction*> pending;
  const auto mark = [&](llvm::Instruction& instruction) {
    if (variance.varying.insert(&instruction).second) pending.push_back(&instruction);
  };
  for (llvm::Instruction& instruction : llvm::instructions(kernel))
    if (is_source(instruction) ||
        (instruction.isAtomic() && !llvm::isa<llvm::FenceInst>(instruction)))
      mark(instruction);

  while (!pending.empty()) {
    llvm::Instruction* instruction = pending.pop_back_val();
    for (llvm::User* user : instruction->users()) mark(*llvm::cast<llvm::Instruction>(user));
    if (!instruction->isTerminator()) continue;
    std::optional<Fork> fork = find_fork(instruction->getParent(), dominators, post_dominators);
    if (!fork) return std::nullopt;
    for (llvm::PHINode& phi : fork->join->phis()) mark(phi);
    variance.forks.push_back(std::move(*fork));
  }
  return variance;
}

bool has_barrier(const llvm::BasicBlock& block) {
  return llvm::any_of(block, [](const llvm::Instruction& instruction) {
    return builtin_of(&instruction) == Builtin::barrier;
  });
}

bool depends_on_data(const llvm::Value* value, const Variance& variance) {
  llvm::SmallSetVector<const llvm::Value*, 16> inputs;
  inputs.insert(value);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (!variance.varies(inputs[i])) continue;
    const auto* instruction = llvm::cast<llvm::Instruction>(inputs[i]);
    if (instruction->mayReadFromMemory()) return true;
    inputs.insert_range(instruction->operand_values());
  }
  return false;
}

} // namespace specfold::codegen::nvptx
