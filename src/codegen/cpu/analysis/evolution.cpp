#include "codegen/cpu/analysis/evolution.hpp"

#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_made_of(const SCEV* formula, function_ref<bool(const Value*)> is_allowed) {
  return !SCEVExprContains(formula, [&](const SCEV* part) {
    const auto* opaque = dyn_cast<SCEVUnknown>(part);
    return opaque != nullptr && !is_allowed(opaque->getValue());
  });
}

/// An estimate of how much `value` grows from one work-item to the next.
double pitch_of(const SCEV* value, unsigned dimension, unsigned depth = 0) {
  if (const auto* opaque = dyn_cast<SCEVUnknown>(value)) {
    const auto index = index_of(opaque->getValue());
    return index && index->kind == Index::work_item && index->dimension == dimension ? 1 : 0;
  }
  if (depth == tuning::max_pitch_depth ||
      !isa<SCEVAddExpr, SCEVMulExpr, SCEVAddRecExpr, SCEVIntegralCastExpr>(value))
    return 0;

  double sum = 0;
  double product = 1;
  for (const SCEV* operand : value->operands()) {
    const double pitch = pitch_of(operand, dimension, depth + 1);
    const auto* constant = dyn_cast<SCEVConstant>(operand);
    sum += pitch;
    // A factor that is unknown is taken for the length of a row.
    if (pitch == 0)
      product *= constant ? constant->getAPInt().signedRoundToDouble() : tuning::min_row_bytes;
  }
  return isa<SCEVMulExpr>(value) ? sum * product : sum;
}

} // namespace

Evolution::Evolution(Function& function)
    : dominators_(function), loops_(dominators_),
      no_library_(function.getParent()->getTargetTriple()), library_(no_library_),
      assumptions_(function), scev_(function, library_, assumptions_, dominators_, loops_) {}

SmallVector<BasicBlock*> Evolution::deepest_blocks() {
  SmallVector<BasicBlock*> blocks(make_pointer_range(*dominators_.getRoot()->getParent()));
  const auto depth = [&](const BasicBlock* block) { return loops_.getLoopDepth(block); };
  const unsigned deepest = *max_element(map_range(blocks, depth));
  erase_if(blocks, [&](const BasicBlock* block) { return depth(block) != deepest; });
  return blocks;
}

unsigned Evolution::max_trips(const BasicBlock& header) {
  return scev_.getSmallConstantMaxTripCount(loops_.getLoopFor(&header));
}

unsigned Evolution::fixed_trips(const BasicBlock& header) {
  return is_counted_by(header, [](const Value*) { return false; }) ? max_trips(header) : 0;
}

bool Evolution::is_counted_by(const BasicBlock& header,
                              function_ref<bool(const Value*)> is_allowed) {
  const SCEV* count = scev_.getBackedgeTakenCount(loops_.getLoopFor(&header));
  return !isa<SCEVCouldNotCompute>(count) && is_made_of(count, is_allowed);
}

bool Evolution::is_counted_from(Value* pointer, const Value* array) {
  return is_made_of(scev_.getSCEV(pointer), [&](const Value* value) { return value == array; });
}

bool Evolution::changes(Value* value, const BasicBlock& header) {
  return !scev_.isLoopInvariant(scev_.getSCEV(value), loops_.getLoopFor(&header));
}

// A recurrence within the address is taken for an index that LLVM could not see past an extension.
bool Evolution::any_step(Value* pointer, const BasicBlock& header, std::uint64_t size,
                         function_ref<bool(std::optional<std::uint64_t>)> test) {
  const SCEV* address = scev_.getSCEV(pointer);
  return SCEVExprContains(address, [&](const SCEV* part) {
    const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
    if (recurrence == nullptr || recurrence->getLoop()->getHeader() != &header) return false;
    const auto* step = dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(scev_));
    if (step == nullptr) return test(std::nullopt);
    return test(step->getAPInt().abs().getLimitedValue() / (part == address ? size : 1));
  });
}

bool Evolution::may_leap(Value* pointer, const BasicBlock& header, std::uint64_t size,
                         std::uint64_t elements) {
  return changes(pointer, header) &&
         !any_step(pointer, header, size, [&](auto step) { return step && *step < elements; });
}

bool Evolution::walks(Value* pointer, const BasicBlock& header, std::uint64_t size) {
  return any_step(pointer, header, size, [](auto step) { return step == 1U; });
}

bool Evolution::is_in_own_row(Instruction& access, unsigned dimension) {
  Value* pointer = getLoadStorePointerOperand(&access);
  return pointer != nullptr &&
         std::abs(pitch_of(scev_.getSCEV(pointer), dimension)) >= tuning::min_row_bytes;
}

} // namespace specfold::codegen::cpu
