#include "codegen/cpu/analysis/evolution.hpp"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::cpu {

using namespace llvm;

Evolution::Evolution(Function& function)
    : dominators_(function), loops_(dominators_),
      no_library_(function.getParent()->getTargetTriple()), library_(no_library_),
      assumptions_(function), scev_(function, library_, assumptions_, dominators_, loops_) {}

unsigned Evolution::trips(const BasicBlock& header) {
  return scev_.getSmallConstantTripCount(loops_.getLoopFor(&header));
}

unsigned Evolution::max_trips(const BasicBlock& header) {
  return scev_.getSmallConstantMaxTripCount(loops_.getLoopFor(&header));
}

bool Evolution::changes(Value* value, const BasicBlock& header) {
  return !scev_.isLoopInvariant(scev_.getSCEV(value), loops_.getLoopFor(&header));
}

// The recurrence is often an index inside an extension, whose elements are taken to be 4 bytes.
bool Evolution::may_leap(Value* pointer, const BasicBlock& header, std::uint64_t bytes) {
  const SCEV* address = scev_.getSCEV(pointer);
  return SCEVExprContains(address, [&](const SCEV* part) {
    const auto* recurrence = dyn_cast<SCEVAddRecExpr>(part);
    if (recurrence == nullptr || recurrence->getLoop()->getHeader() != &header) return false;
    const auto* step = dyn_cast<SCEVConstant>(recurrence->getStepRecurrence(scev_));
    return step == nullptr || step->getAPInt().abs().uge(part == address ? bytes : bytes / 4);
  });
}

} // namespace specfold::codegen::cpu
