// What is harmless in the source but not on this processor, or not across the lanes of a vector.

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

void relax_private_volatiles(Kernel& kernel) {
  const auto is_private = [](const Value* pointer) {
    return all_of(objects_of(pointer), [](const Value* object) {
      return object->getType()->getPointerAddressSpace() == spirv_to_llvm::private_space;
    });
  };
  bool may_pass_floats = false;
  for (Instruction& access : instructions(*kernel.function)) {
    if (!access.isVolatile() || access.isAtomic()) continue;
    if (auto* load = dyn_cast<LoadInst>(&access); load && is_private(load->getPointerOperand())) {
      load->setVolatile(false);
      may_pass_floats |= !load->getType()->isIntOrIntVectorTy() && !load->getType()->isPointerTy();
    }
    if (auto* store = dyn_cast<StoreInst>(&access); store && is_private(store->getPointerOperand()))
      store->setVolatile(false);
  }
  // Programs pass a product through a volatile variable so that it is rounded.
  if (!may_pass_floats) return;
  for (Instruction& instruction : instructions(*kernel.function))
    if (isa<FPMathOperator>(instruction)) instruction.copyFastMathFlags(FastMathFlags());
}

void relax_alignment(Kernel& kernel) {
  const auto relaxed = [](const Value* pointer, MaybeAlign alignment) {
    const bool is_ours = isa<AllocaInst, GlobalVariable>(getUnderlyingObject(pointer));
    return is_ours ? alignment.valueOrOne() : std::min(alignment.valueOrOne(), Align(8));
  };
  for (Instruction& access : instructions(*kernel.function)) {
    if (const Value* pointer = getLoadStorePointerOperand(&access))
      setLoadStoreAlignment(&access, relaxed(pointer, getLoadStoreAlignment(&access)));
    if (auto* write = dyn_cast<MemIntrinsic>(&access))
      write->setDestAlignment(relaxed(write->getRawDest(), write->getDestAlign()));
    if (auto* copy = dyn_cast<MemTransferInst>(&access))
      copy->setSourceAlignment(relaxed(copy->getRawSource(), copy->getSourceAlign()));
  }
}

void drop_hints(Kernel& kernel) {
  for (IntrinsicInst* call : find_all<IntrinsicInst>(*kernel.function)) {
    const bool is_hint =
        call->isAssumeLikeIntrinsic() || call->getIntrinsicID() == Intrinsic::prefetch;
    if (is_hint && call->use_empty()) call->eraseFromParent();
  }
}

} // namespace specfold::codegen::cpu
