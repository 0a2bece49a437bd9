// LLVM's thresholds suit a processor that reorders by itself. A GPU thread runs in order, and keeps
// an array in registers only if every index is a constant.

#include "codegen/nvptx/loops.hpp"
#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <bit>

namespace specfold::codegen::nvptx {
namespace {

constexpr const char* unroll_count = "llvm.loop.unroll.count";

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

bool is_convergent(const llvm::Instruction& instruction) {
  const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
  return call != nullptr && call->isConvergent();
}

bool works_on_tile(const llvm::Loop& loop) {
  return !loop.isOutermost() && contains(loop, is_shared_load) && !contains(loop, is_global_load) &&
         !contains(loop, is_convergent);
}

/// Returns the weight that the loop will have.
std::uint64_t mark_complete(llvm::Loop& loop, Loops& loops, const Knobs& knobs) {
  std::uint64_t body = own_weight(loop, loops.info);
  for (llvm::Loop* inner : loop) body += mark_complete(*inner, loops, knobs);
  const unsigned trips = loops.evolution.getSmallConstantTripCount(&loop);
  std::uint64_t budget =
      scaled(trips <= tuning::few_trips ? tuning::complete_budget : tuning::partial_budget, knobs);
  if (works_on_tile(loop)) budget = scaled(tuning::complete_budget_for_tile, knobs);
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

bool may_unroll_partly(const llvm::Loop& loop) {
  return loop.isInnermost() && is_undecided(loop) && !contains(loop, is_convergent);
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

struct Unrolling {
  llvm::Loop* loop;
  std::uint64_t body;
  std::uint64_t turns;
};

/// A warp that walks rows touches 32 cache lines at once, so accesses merge even in a long loop.
Unrolling plan_unrolling(llvm::Loop& loop, Loops& loops, const Knobs& knobs, bool is_eager) {
  const std::uint64_t body = own_weight(loop, loops.info);
  const bool merges = contains(loop, [&](llvm::Instruction& access) {
    return walks_own_row(access, loop, loops.evolution);
  });
  const std::uint64_t least =
      merges ? std::min(tuning::merging_turns, tuning::merging_budget / body) : 1;
  const std::uint64_t most = is_eager ? tuning::most_eager_turns : tuning::most_turns;
  return {&loop, body,
          std::bit_floor(std::clamp(scaled(tuning::partial_budget, knobs) / body, least, most))};
}

/// Drops the loops that are not to be unrolled, and halves the others until all fit the budget.
void fit_kernel_budget(llvm::SmallVectorImpl<Unrolling>& plans, const Knobs& knobs) {
  llvm::erase_if(plans, [](const Unrolling& plan) { return plan.turns < 2; });
  const auto growth = [&] {
    return llvm::sum_of(
        llvm::map_range(plans, [](const Unrolling& plan) { return plan.body * (plan.turns - 1); }));
  };
  while (growth() > tuning::kernel_budget * std::max(knobs.unrolling, 1U))
    for (Unrolling& plan : plans) plan.turns = llvm::divideCeil(plan.turns, 2);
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
  llvm::SmallVector<Unrolling> plans;
  for (llvm::Loop* loop : loops.info.getLoopsInPreorder()) {
    if (!may_unroll_partly(*loop)) continue;
    // Left alone, the driver would unroll a loop with a constant limit all the way, and slowly.
    const unsigned limit = loops.evolution.getSmallConstantMaxTripCount(loop);
    const bool limited = limit > tuning::most_turns && limit <= UINT16_MAX;
    const bool counted =
        loop->getExitingBlock() != nullptr && has_cheap_trip_count(*loop, loops.evolution);
    if (limited || counted)
      plans.push_back(plan_unrolling(*loop, loops, knobs, knobs.unrolling > 1));
  }
  fit_kernel_budget(plans, knobs);
  for (const auto& [loop, body, turns] : plans) {
    if (turns == 1)
      loop->setLoopAlreadyUnrolled(); // Nor may the driver.
    else
      llvm::addStringMetadataToLoop(loop, unroll_count, turns);
    if (turns >= tuning::most_turns) unroll_remainder_in_pairs(*loop);
  }
}

void batch_uncounted_loops(llvm::Function& kernel, const Request& request) {
  const Knobs& knobs = request.variant.knobs;
  // So many threads hide each other's waits, and each tends to have only a turn or two.
  if (request.facts.plentiful && knobs.unrolling == 0) return;
  Loops loops(kernel);
  llvm::SmallVector<Unrolling> plans;
  for (llvm::Loop* loop : loops.info.getLoopsInPreorder()) {
    if (!may_unroll_partly(*loop) || !contains(*loop, is_global_load) ||
        !has_foreseeable_end(*loop))
      continue;
    const Unrolling plan =
        plan_unrolling(*loop, loops, knobs, request.facts.scarce || knobs.unrolling > 1);
    const unsigned limit = loops.evolution.getSmallConstantMaxTripCount(loop);
    if (limit == 0 || limit > plan.turns) plans.push_back(plan);
  }
  fit_kernel_budget(plans, knobs);
  for (const Unrolling& plan : plans) loops.simplify(*plan.loop);
  for (const auto& [loop, body, turns] : plans) {
    loop->setLoopAlreadyUnrolled();
    if (turns > 1) add_batch_loop(*loop, turns);
    if (turns >= tuning::most_turns) add_batch_loop(*loop, turns / 4);
  }
}

} // namespace specfold::codegen::nvptx
