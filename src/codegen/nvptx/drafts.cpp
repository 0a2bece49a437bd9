// A draft may run several times as long as the first code would, so it is made only for a launch
// that is known to be short.

#include "codegen/nvptx/loops.hpp"
#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>

namespace specfold::codegen::nvptx {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// How often `loop`'s blocks may run in one work-item.
double most_visits(const llvm::Loop* loop, llvm::ScalarEvolution& evolution) {
  if (loop == nullptr) return 1;
  const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
  return trips == 0 ? unbounded : trips * most_visits(loop->getParentLoop(), evolution);
}

/// Of a work-item that takes every branch.
double most_weight(llvm::Function& kernel) {
  Loops loops(kernel);
  llvm::ReversePostOrderTraversal<llvm::Function*> blocks(&kernel);
  if (llvm::containsIrreducibleCFG<llvm::BasicBlock*>(blocks, loops.info)) return unbounded;
  double total = 0;
  for (llvm::BasicBlock* block : blocks)
    total += most_visits(loops.info.getLoopFor(block), loops.evolution) *
             llvm::sum_of(llvm::map_range(*block, weight));
  return total;
}

std::uint64_t private_bytes(llvm::Function& kernel) {
  std::uint64_t bytes = 0;
  for (const llvm::AllocaInst* array : find_all<llvm::AllocaInst>(kernel))
    bytes += *array->getAllocationSize(kernel.getDataLayout());
  return bytes;
}

} // namespace

void check_draft(llvm::Function& kernel, std::uint32_t allowance) {
  if (allowance == Knobs::any_draft) return;
  if (most_weight(kernel) > allowance || private_bytes(kernel) > tuning::draft_private_bytes)
    fail(errc::feature_not_supported, "the launch may take too long for a draft");
}

} // namespace specfold::codegen::nvptx
