// Local memory belongs to one thread and has margins, so the elements of idle lanes can be read,
// and written back unchanged. They may belong to another variable, which the optimizer must not
// see.

#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

void unmask_local_accesses(Kernel& kernel) {
  if (kernel.simd.has_mask_registers) return;
  for (IntrinsicInst* access : find_all<IntrinsicInst>(*kernel.function)) {
    const bool is_store = access->getIntrinsicID() == Intrinsic::masked_store;
    if (!is_store && access->getIntrinsicID() != Intrinsic::masked_load) continue;
    const unsigned place = is_store ? 1 : 0;
    Value* address = access->getArgOperand(place);
    if (address->getType()->getPointerAddressSpace() != spirv_to_llvm::local_space) continue;

    IRBuilder<> builder(access);
    Value* mask = access->getArgOperand(place + 1);
    Value* other = access->getArgOperand(is_store ? 0 : 2);
    Value* whole = builder.CreateAlignedLoad(other->getType(), address, Align(1));
    if (is_store)
      replace(*access, builder.CreateAlignedStore(builder.CreateSelect(mask, other, whole), address,
                                                  Align(1)));
    else
      replace(*access, isa<PoisonValue>(other) ? whole : builder.CreateSelect(mask, whole, other));
  }
}

} // namespace specfold::codegen::cpu
