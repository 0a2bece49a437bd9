#include "codegen/cpu/vectorize/widen.hpp"

#include "codegen/checks/checks.hpp"
#include "spirv_to_llvm/builtins.hpp"

#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

Value* copy_uniform(Lanes& lanes, Instruction& instruction) {
  Instruction* copy = instruction.clone();
  for (Use& operand : copy->operands()) operand = lanes.first(operand);
  if (!isa<AllocaInst>(copy)) return lanes.builder.Insert(copy, instruction.getName());
  BasicBlock& entry = lanes.builder.GetInsertBlock()->getParent()->getEntryBlock();
  copy->insertInto(&entry, entry.begin());
  return copy;
}

Values vector_form(Lanes& lanes, Instruction& instruction) {
  if (isa<LoadInst, StoreInst>(instruction)) return widen_access(lanes, instruction);
  if (PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::prefetch>()))
    return widen_prefetch(lanes, instruction);
  if (auto* atomic = dyn_cast<AtomicRMWInst>(&instruction)) return widen_atomic(lanes, *atomic);
  if (auto leaves = widen_computation(lanes, instruction)) return *leaves;
  return replicate(lanes, instruction);
}

} // namespace

void widen(Lanes& lanes, Instruction& instruction) {
  lanes.builder.SetCurrentDebugLocation(instruction.getDebugLoc());
  if (checks::is_all_below(&instruction))
    return lanes.define(&instruction, {.first = test_all_below(lanes, instruction.getOperand(0),
                                                               instruction.getOperand(1))});
  switch (spirv_to_llvm::builtin_of(&instruction).value_or(Builtin::math)) {
  // The lanes of a vector already move in step.
  case Builtin::sub_group_barrier: return;
  case Builtin::sub_group_ballot:
  case Builtin::sub_group_reduce:
    return lanes.define(&instruction,
                        {.first = widen_sub_group(lanes, cast<CallInst>(instruction))});
  case Builtin::sub_group_shuffle:
  case Builtin::sub_group_inclusive_scan:
  case Builtin::sub_group_exclusive_scan:
    return lanes.define(&instruction,
                        {.leaves = {widen_sub_group(lanes, cast<CallInst>(instruction))}});
  default: break;
  }

  if (!lanes.varies(&instruction))
    return lanes.define(&instruction, {.first = copy_uniform(lanes, instruction)});

  const auto stride = lanes.strides.of(&instruction);
  Values leaves = stride && stride->is_exact() ? Values() : vector_form(lanes, instruction);
  lanes.define(&instruction, stride ? follow_stride(lanes, instruction, std::move(leaves))
                                    : Widened{.leaves = std::move(leaves)});
}

} // namespace specfold::codegen::cpu
