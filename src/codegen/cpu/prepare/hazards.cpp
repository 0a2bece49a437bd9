// What is harmless in the source but not on this processor, or not across the lanes of a vector.

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/GlobalVariable.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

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
