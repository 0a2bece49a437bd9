// LLVM's thresholds suit a processor that reorders by itself. A GPU thread runs in order, and keeps
// an array in registers only if every index is a constant.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <bit>

namespace specfold::codegen::nvptx {
namespace {

constexpr const char* unroll_count = "llvm.loop.unroll.count";

struct Loops {
  explicit Loops(llvm::Function& kernel)
      : dominators(kernel), info(dominators), no_library(kernel.getParent()->getTargetTriple()),
        library(no_library), assumptions(kernel),
        evolution(kernel, library, assumptions, dominators, info) {}

  llvm::DominatorTree dominators;
  llvm::LoopInfo info;
  llvm::TargetLibraryInfoImpl no_library;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

template <class Predicate> bool contains(const llvm::Loop& loop, const Predicate& predicate) {
  return llvm::any_of(loop.blocks(),
                      [&](llvm::BasicBlock* block) { return llvm::any_of(*block, predicate); });
}

bool indexes_private_array(const llvm::Loop& loop) {
  return contains(loop, [&](const llvm::Instruction& instruction) {
    return llvm::isa<llvm::GetElementPtrInst>(instruction) &&
           llvm::isa<llvm::AllocaInst>(llvm::getUnderlyingObject(&instruction));
  });
}

std::uint64_t own_weight(const llvm::Loop& loop, const llvm::LoopInfo& info) {
  std::uint64_t total = 0;
  for (llvm::BasicBlock* block : loop.blocks())
    if (info.getLoopFor(block) == &loop)
      for (const llvm::Instruction& instruction : *block) total += weight(instruction);
  return total;
}

bool is_undecided(const llvm::Loop& loop) {
  return llvm::hasUnrollTransformation(&loop) == llvm::TM_Unspecified;
}

std::uint64_t scaled(std::uint64_t budget, const Knobs& knobs) {
  return knobs.unrolling == 1 ? 0 : budget * std::max(knobs.unrolling, 1U);
}

/// Returns the weight that the loop will have.
std::uint64_t mark_complete(llvm::Loop& loop, Loops& loops, const Knobs& knobs) {
  std::uint64_t body = own_weight(loop, loops.info);
  for (llvm::Loop* inner : loop) body += mark_complete(*inner, loops, knobs);
  const unsigned trips = loops.evolution.getSmallConstantTripCount(&loop);
  std::uint64_t budget =
      scaled(trips <= tuning::few_trips ? tuning::complete_budget : tuning::partial_budget, knobs);
  if (indexes_private_array(loop)) budget = tuning::complete_budget_with_array;
  if (trips == 0 || trips * body > budget || !is_undecided(loop)) return body;
  llvm::addStringMetadataToLoop(&loop, unroll_count, trips);
  return trips * body;
}

bool has_cheap_trip_count(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  const llvm::SCEV* count = evolution.getBackedgeTakenCount(&loop);
  return !llvm::isa<llvm::SCEVCouldNotCompute>(count) &&
         !llvm::SCEVExprContains(count, [](const llvm::SCEV* part) {
           const auto* division = llvm::dyn_cast<llvm::SCEVUDivExpr>(part);
           return division != nullptr && !llvm::isa<llvm::SCEVConstant>(division->getRHS());
         });
}

bool is_convergent(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->isConvergent();
}

/// Whether each turn of `loop` moves `access` to the next element of a row that the thread chose.
bool walks_own_row(llvm::Instruction& access, const llvm::Loop& loop,
                   llvm::ScalarEvolution& evolution) {
  llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
  if (address == nullptr || llvm::getLoadStoreAddressSpace(&access) != global_space) return false;
  const auto* walk = llvm::dyn_cast<llvm::SCEVAddRecExpr>(evolution.getSCEV(address));
  return walk != nullptr && walk->getLoop() == &loop &&
         walk->getStepRecurrence(evolution) == evolution.getElementSize(&access) &&
         llvm::SCEVExprContains(walk->getStart(), [](const llvm::SCEV* part) {
           const auto* leaf = llvm::dyn_cast<llvm::SCEVUnknown>(part);
           return leaf != nullptr && llvm::isa<llvm::Instruction>(leaf->getValue());
         });
}

/// A warp that walks rows touches 32 cache lines at once, so accesses merge even in a long loop.
std::uint64_t turns_to_unroll(const llvm::Loop& loop, Loops& loops, const Knobs& knobs) {
  const std::uint64_t body = own_weight(loop, loops.info);
  const bool merges = contains(loop, [&](llvm::Instruction& access) {
    return walks_own_row(access, loop, loops.evolution);
  });
  const std::uint64_t least =
      merges ? std::min(tuning::merging_turns, tuning::merging_budget / body) : 1;
  return std::bit_floor(
      std::clamp(scaled(tuning::partial_budget, knobs) / body, least, tuning::most_turns));
}

/// Short loops spend much of their time there, waiting for one load after another.
void unroll_remainder_in_pairs(llvm::Loop& loop) {
  llvm::LLVMContext& context = loop.getHeader()->getContext();
  const auto attribute = [&](llvm::StringRef name, llvm::Metadata* value) {
    return llvm::MDNode::get(context, {llvm::MDString::get(context, name), value});
  };
  llvm::MDNode* pairs =
      attribute(unroll_count, llvm::ConstantAsMetadata::get(Builder(context).getInt32(2)));
  loop.setLoopID(llvm::makePostTransformationMetadata(
      context, loop.getLoopID(), {}, {attribute("llvm.loop.unroll.followup_remainder", pairs)}));
}

} // namespace

void mark_complete_unrolling(llvm::Function& kernel, const Knobs& knobs) {
  Loops loops(kernel);
  for (llvm::Loop* loop : loops.info) mark_complete(*loop, loops, knobs);
}

void mark_partial_unrolling(llvm::Function& kernel, const Knobs& knobs) {
  Loops loops(kernel);
  for (llvm::Loop* loop : loops.info.getLoopsInPreorder()) {
    if (!loop->isInnermost() || !is_undecided(*loop) || contains(*loop, is_convergent)) continue;
    // Left alone, the driver would unroll a loop with a constant limit all the way, and slowly.
    const unsigned limit = loops.evolution.getSmallConstantMaxTripCount(loop);
    const bool limited = limit > tuning::most_turns && limit <= UINT16_MAX;
    const bool counted =
        loop->getExitingBlock() != nullptr && has_cheap_trip_count(*loop, loops.evolution);
    if (!limited && !counted) continue;

    const std::uint64_t count = turns_to_unroll(*loop, loops, knobs);
    if (count > 1) llvm::addStringMetadataToLoop(loop, unroll_count, count);
    if (count == tuning::most_turns) unroll_remainder_in_pairs(*loop);
  }
}

} // namespace specfold::codegen::nvptx
