#include "spirv_to_llvm/memory_needs.hpp"

#include "llvm_host/guard.hpp"
#include "spirv_to_llvm/builtins.hpp"
#include "spirv_to_llvm/translate.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace specfold::spirv_to_llvm {

MemoryNeeds find_memory_needs(const spirv::Module& module) {
  MemoryNeeds needs;
  llvm_host::with_context(errc::build, [&](llvm::LLVMContext& context) {
    const Translation translation = translate(module, context);
    const auto size = [&](llvm::Type* type, llvm::Align alignment) {
      return llvm::alignTo(translation.module->getDataLayout().getTypeAllocSize(type), alignment);
    };
    for (const llvm::GlobalVariable& variable : translation.module->globals())
      if (variable.getAddressSpace() == local_space)
        needs.local_variables.push_back(
            size(variable.getValueType(), variable.getAlign().valueOrOne()));
    for (const llvm::Instruction& instruction : translation.kernel->getEntryBlock())
      if (const auto* variable = llvm::dyn_cast<llvm::AllocaInst>(&instruction))
        needs.private_bytes += size(variable->getAllocatedType(), variable->getAlign());
    for (const llvm::Argument& argument : translation.kernel->args())
      if (argument.hasByValAttr())
        needs.private_bytes +=
            size(argument.getParamByValType(), argument.getParamAlign().valueOrOne());
  });
  return needs;
}

} // namespace specfold::spirv_to_llvm
