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

bool Evolution::is_counted_from(Value* pointer, const Value* array) {
  return !SCEVExprContains(scev_.getSCEV(pointer), [&](const SCEV* part) {
    const auto* opaque = dyn_cast<SCEVUnknown>(part);
    return opaque != nullptr && opaque->getValue() != array;
  });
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

} // namespace specfold::codegen::cpu
