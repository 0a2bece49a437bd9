#include "codegen/nvptx/loops.hpp"

#include "codegen/nvptx/tuning.hpp"

#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace specfold::codegen::nvptx {

Loops::Loops(llvm::Function& kernel)
    : dominators(kernel), info(dominators), no_library(kernel.getParent()->getTargetTriple()),
      library(no_library), assumptions(kernel),
      evolution(kernel, library, assumptions, dominators, info) {}

void Loops::add_preheader(llvm::Loop& loop) {
  if (loop.getLoopPreheader() == nullptr)
    llvm::InsertPreheaderForLoop(&loop, &dominators, &info, nullptr, /*PreserveLCSSA=*/false);
}

void Loops::simplify(llvm::Loop& loop) {
  add_preheader(loop);
  llvm::formDedicatedExitBlocks(&loop, &dominators, &info, nullptr, /*PreserveLCSSA=*/false);
  llvm::formLCSSARecursively(loop, dominators, &info, &evolution);
}

bool is_foreseeable(const llvm::Value* value, const llvm::Loop& loop) {
  llvm::SmallSetVector<const llvm::Instruction*, 16> needed;
  const auto need = [&](const llvm::Value* operand) {
    if (!loop.isLoopInvariant(operand)) needed.insert(llvm::cast<llvm::Instruction>(operand));
  };
  need(value);
  for (unsigned index = 0; index < needed.size(); ++index) {
    const llvm::Instruction& step = *needed[index];
    // A second copy of a freeze, or of relaxed arithmetic, might give another value.
    if (index == tuning::max_foreseen_steps ||
        (llvm::isa<llvm::FreezeInst, llvm::FPMathOperator, llvm::CallInst>(step) &&
         !llvm::isa<llvm::MinMaxIntrinsic>(step)))
      return false;
    if (const auto* phi = llvm::dyn_cast<llvm::PHINode>(&step)) {
      if (phi->getParent() != loop.getHeader()) return false;
      need(phi->getIncomingValueForBlock(loop.getLoopLatch()));
      continue;
    }
    if (step.mayReadFromMemory() || !llvm::isSafeToSpeculativelyExecuteWithVariableReplaced(&step))
      return false;
    llvm::for_each(step.operand_values(), need);
  }
  return true;
}

bool has_foreseeable_end(const llvm::Loop& loop) {
  const llvm::BasicBlock* latch = loop.getLoopLatch();
  if (latch == nullptr || loop.getExitingBlock() != latch) return false;
  const auto* branch = llvm::dyn_cast<llvm::BranchInst>(latch->getTerminator());
  return branch != nullptr && is_foreseeable(branch->getCondition(), loop);
}

Turn Turn::first(Builder& builder, const llvm::Loop& loop) {
  return {builder, loop, [&loop](llvm::PHINode& counter) {
            return counter.getIncomingValueForBlock(loop.getLoopPredecessor());
          }};
}

Turn Turn::present(Builder& builder, const llvm::Loop& loop) {
  return {builder, loop, [](llvm::PHINode& counter) { return &counter; }};
}

Turn Turn::next() {
  return {builder_, loop_, [this](llvm::PHINode& counter) {
            return value_of(counter.getIncomingValueForBlock(loop_.getLoopLatch()));
          }};
}

llvm::Value* Turn::value_of(llvm::Value* value) {
  if (loop_.isLoopInvariant(value)) return value;
  if (llvm::Value* known = values_.lookup(value)) return known;
  llvm::Value* result = nullptr;
  if (auto* counter = llvm::dyn_cast<llvm::PHINode>(value)) {
    result = counters_(*counter);
  } else {
    llvm::Instruction* copy = llvm::cast<llvm::Instruction>(value)->clone();
    for (llvm::Use& operand : copy->operands()) operand = value_of(operand);
    // In a turn that does not run, sums may wrap.
    copy->dropPoisonGeneratingAnnotations();
    copy->dropUBImplyingAttrsAndMetadata();
    result = builder_.Insert(copy);
  }
  return values_[value] = result;
}

llvm::Value* Turn::takes(const llvm::BranchInst& branch, const llvm::BasicBlock* successor) {
  llvm::Value* condition = builder_.CreateFreeze(value_of(branch.getCondition()));
  return branch.getSuccessor(0) == successor ? condition : builder_.CreateNot(condition);
}

llvm::Value* Turn::continues() {
  return takes(llvm::cast<llvm::BranchInst>(*loop_.getLoopLatch()->getTerminator()),
               loop_.getHeader());
}

} // namespace specfold::codegen::nvptx
