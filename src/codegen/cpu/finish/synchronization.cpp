#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/Transforms/Utils/LowerAtomic.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_local(const Value* pointer) {
  return pointer->getType()->getPointerAddressSpace() == spirv_to_llvm::local_space;
}

bool reaches_only_the_group(const Instruction& atomic) {
  const Value* pointer = atomic.getOperand(isa<StoreInst>(atomic) ? 1 : 0);
  return is_local(pointer) || all_of(objects_of(pointer), is_local);
}

void make_plain(Instruction& atomic) {
  if (auto* update = dyn_cast<AtomicRMWInst>(&atomic))
    lowerAtomicRMWInst(update);
  else if (auto* exchange = dyn_cast<AtomicCmpXchgInst>(&atomic))
    lowerAtomicCmpXchgInst(exchange);
  else if (auto* load = dyn_cast<LoadInst>(&atomic))
    load->setAtomic(AtomicOrdering::NotAtomic);
  else
    cast<StoreInst>(atomic).setAtomic(AtomicOrdering::NotAtomic);
}

/// A group is one thread, and needs no fence. But compilers give OpenCL 1.2's fences that scope,
/// and programs publish data with them. So they keep the order that x86 gives for nothing.
void relax(FenceInst& fence) {
  LLVMContext& context = fence.getContext();
  const SyncScope::ID scope = fence.getSyncScopeID();
  if (scope == context.getOrInsertSyncScopeID(spirv_to_llvm::work_group_scope)) {
    if (fence.getOrdering() == AtomicOrdering::SequentiallyConsistent)
      fence.setOrdering(AtomicOrdering::AcquireRelease);
  } else if (scope != context.getOrInsertSyncScopeID(spirv_to_llvm::device_scope) &&
             scope != SyncScope::System) {
    fence.eraseFromParent();
    return;
  }
  fence.setSyncScopeID(SyncScope::System);
}

} // namespace

void relax_group_synchronization(Kernel& kernel) {
  for (Instruction* atomic : find_all<Instruction>(*kernel.function)) {
    if (!atomic->isAtomic()) continue;
    if (auto* fence = dyn_cast<FenceInst>(atomic))
      relax(*fence);
    else if (reaches_only_the_group(*atomic))
      make_plain(*atomic);
    else // Compilers give OpenCL 1.2's global atomics the scope of a group, so none is trusted.
      setAtomicSyncScopeID(atomic, SyncScope::System);
  }

  for (Argument& argument : kernel.function->args())
    if (argument.getType()->isPointerTy() && is_local(&argument))
      argument.addAttr(Attribute::NoAlias);
}

} // namespace specfold::codegen::cpu
