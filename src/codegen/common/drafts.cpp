#include "codegen/common/drafts.hpp"

#include "codegen/common/instructions.hpp"
#include "codegen/common/variant.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen {

using namespace llvm;

namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();
/// Larger private arrays may be far slower in a draft. A GPU's driver would also have to enlarge
/// its stacks, for which it waits until the GPU is idle.
constexpr std::uint64_t max_private_bytes = 1024;

/// How often `loop`'s blocks may run in one work-item.
double most_visits(const Loop* loop, ScalarEvolution& evolution) {
  if (loop == nullptr) return 1;
  const unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
  return trips == 0 ? unbounded : trips * most_visits(loop->getParentLoop(), evolution);
}

/// Of a work-item that takes every branch.
double most_weight(Function& kernel, Weigher weight) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  ReversePostOrderTraversal<Function*> blocks(&kernel);
  if (containsIrreducibleCFG<BasicBlock*>(blocks, loops)) return unbounded;

  const TargetLibraryInfoImpl functions(kernel.getParent()->getTargetTriple());
  TargetLibraryInfo library(functions);
  AssumptionCache assumptions(kernel);
  ScalarEvolution evolution(kernel, library, assumptions, dominators, loops);
  double total = 0;
  for (BasicBlock* block : blocks)
    total += most_visits(loops.getLoopFor(block), evolution) *
             static_cast<double>(1 + sum_of(map_range(*block, weight))); // No turn is free.
  return total;
}

} // namespace

void check_draft(Function& kernel, std::uint32_t allowance, Weigher weight) {
  if (allowance == Knobs::any_draft) return;
  if (private_bytes(kernel) > max_private_bytes || most_weight(kernel, weight) > allowance)
    fail(errc::feature_not_supported, "the launch may take too long for a draft");
}

} // namespace specfold::codegen
