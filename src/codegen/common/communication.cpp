#include "codegen/common/communication.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace specfold::codegen {

using namespace llvm;

namespace {

bool is_in_private_memory(const Value* pointer) {
  return all_of(objects_of(pointer), [](const Value* object) {
    return object->getType()->getPointerAddressSpace() == spirv_to_llvm::private_space;
  });
}

bool is_outside_group(const Value* pointer) {
  return pointer->getType()->getPointerAddressSpace() != spirv_to_llvm::local_space;
}

} // namespace

void relax_private_volatiles(Function& kernel) {
  bool may_pass_floats = false;
  for (Instruction& access : instructions(kernel)) {
    const Value* pointer = getLoadStorePointerOperand(&access);
    if (pointer == nullptr || !access.isVolatile() || !is_in_private_memory(pointer)) continue;
    if (auto* load = dyn_cast<LoadInst>(&access)) {
      load->setVolatile(false);
      may_pass_floats |= !load->getType()->isIntOrIntVectorTy() && !load->getType()->isPointerTy();
    } else {
      cast<StoreInst>(access).setVolatile(false);
    }
  }
  // Programs pass a product through a volatile variable so that it is rounded.
  if (!may_pass_floats) return;
  for (Instruction& instruction : instructions(kernel))
    if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());
}

bool acquires_from_outside(const Function& kernel) {
  const SyncScope::ID group =
      kernel.getContext().getOrInsertSyncScopeID(spirv_to_llvm::work_group_scope);
  return any_of(instructions(kernel), [&](const Instruction& access) {
    if (const auto* fence = dyn_cast<FenceInst>(&access)) return fence->getSyncScopeID() != group;
    if (const auto* copy = dyn_cast<MemTransferInst>(&access))
      return copy->isVolatile() && is_outside_group(copy->getRawSource());
    if (const auto* load = dyn_cast<LoadInst>(&access))
      return !load->isSimple() && is_outside_group(load->getPointerOperand());
    // A counter whose value no one looks at tells the kernel nothing.
    if (const auto* update = dyn_cast<AtomicRMWInst>(&access);
        update != nullptr && update->use_empty() && !isAcquireOrStronger(update->getOrdering()))
      return false;
    return isa<AtomicRMWInst, AtomicCmpXchgInst>(access) && is_outside_group(access.getOperand(0));
  });
}

} // namespace specfold::codegen
