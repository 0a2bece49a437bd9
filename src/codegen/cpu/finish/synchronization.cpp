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

} // namespace

void relax_group_synchronization(Kernel& kernel) {
  LLVMContext& context = kernel.function->getContext();
  const SyncScope::ID device = context.getOrInsertSyncScopeID(spirv_to_llvm::device_scope);
  for (Instruction* atomic : find_all<Instruction>(*kernel.function)) {
    const auto scope = getAtomicSyncScopeID(atomic);
    if (!scope) continue;
    if (isa<FenceInst>(atomic) && *scope != device && *scope != SyncScope::System)
      atomic->eraseFromParent();
    else if (!isa<FenceInst>(atomic) && reaches_only_the_group(*atomic))
      make_plain(*atomic);
    else // Compilers give OpenCL 1.2's global atomics the scope of a group, so none is trusted.
      setAtomicSyncScopeID(atomic, SyncScope::System);
  }

  for (Argument& argument : kernel.function->args())
    if (argument.getType()->isPointerTy() && is_local(&argument))
      argument.addAttr(Attribute::NoAlias);
}

} // namespace specfold::codegen::cpu
