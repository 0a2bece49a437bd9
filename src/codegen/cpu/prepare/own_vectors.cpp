#include "codegen/cpu/analysis/evolution.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

Type* type_handled_by(const Instruction& instruction) {
  return isa<StoreInst>(instruction) ? getLoadStoreType(&instruction) : instruction.getType();
}

/// In instructions for one work-item.
struct VectorCosts {
  double with_own_vectors = 0;
  double across_lanes = 0;

  void add(Instruction& instruction, const Simd& simd, Evolution& evolution) {
    if (isa<PHINode, GetElementPtrInst, BranchInst>(instruction)) return;
    const Type* type = type_handled_by(instruction);
    const bool is_long = isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction);
    const double each = is_long ? tuning::expanded_size : 1;
    const double registers = std::max(type->getScalarSizeInBits(), 8U) * length_of(type) /
                             static_cast<double>(simd.bits);
    with_own_vectors += isa<InsertElementInst>(instruction) ? 1 : each * std::max(registers, 1.0);
    if (isa<ExtractElementInst, InsertElementInst, ShuffleVectorInst>(instruction)) return;
    const bool transposes = type->isVectorTy() && evolution.is_in_own_row(instruction, 0);
    across_lanes += each * registers * (transposes ? 2 + Log2_32(length_of(type)) : 1);
  }
};

} // namespace

bool choose_own_vectors(const Kernel& kernel, unsigned sub_group_size) {
  if (sub_group_size != 0) return false;
  const unsigned asked =
      std::max(kernel.request.vector_width, kernel.request.variant.knobs.vector_width);
  if (asked != 0) return asked == 1;

  const auto moves_registers = [&](const Instruction& access) {
    return is_plain_access(access) && getLoadStoreType(&access)->isVectorTy() &&
           getLoadStoreType(&access)->getPrimitiveSizeInBits() >= kernel.simd.bits;
  };
  if (none_of(instructions(*kernel.function), moves_registers)) return false;

  Evolution evolution(*kernel.function);
  // Memory is the limit then, and only vectors of work-items prefetch and stream.
  if (kernel.facts().outgrows_caches && evolution.loops().empty()) return false;
  VectorCosts costs;
  for (BasicBlock* block : evolution.deepest_blocks())
    for (Instruction& instruction : *block) costs.add(instruction, kernel.simd, evolution);
  return costs.with_own_vectors * tuning::gain_for_own_vectors < costs.across_lanes;
}

} // namespace specfold::codegen::cpu
