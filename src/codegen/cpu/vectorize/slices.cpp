#include "codegen/cpu/vectorize/slices.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

void add_to_slice(Slice& slice, Instruction* root) {
  const BasicBlock* body = root->getParent();
  const auto is_missing = [&](Value* value) {
    auto* instruction = dyn_cast<Instruction>(value);
    return instruction != nullptr && instruction->getParent() == body &&
           !slice.contains(instruction);
  };
  for (SmallVector<Instruction*> pending{root}; !pending.empty();) {
    Instruction* next = pending.back();
    if (auto* phi = dyn_cast<PHINode>(next)) {
      pending.pop_back();
      Value* carried = phi->getIncomingValueForBlock(body);
      if (slice.insert(phi) && is_missing(carried))
        pending.insert(pending.begin(), cast<Instruction>(carried));
    } else if (auto* operand = find_if(next->operands(), is_missing); operand != next->op_end()) {
      pending.push_back(cast<Instruction>(operand->get()));
    } else {
      slice.insert(pending.pop_back_val());
    }
  }
}

unsigned registers_for(const Value& value, const LaneAnalysis& analysis, const Simd& simd) {
  if (analysis.strides.of(&value) || !value.getType()->isSized()) return 0;
  const std::uint64_t bits = analysis.function.getDataLayout().getTypeSizeInBits(value.getType());
  return divideCeil(bits * analysis.width, simd.bits);
}

} // namespace specfold::codegen::cpu
