#include "frontend/opencl_c/accuracy.hpp"

#include "llvm_to_spirv/emit.hpp"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {

void allow_approximate_division(llvm::Module& module) {
  module.addModuleFlag(llvm::Module::Max, llvm_to_spirv::keeps_error_bounds, 1);
  // Clang has marked the divisions.
  llvm::MDNode* three_ulps = llvm::MDBuilder(module.getContext()).createFPMath(3);
  for (llvm::Function& function : module) {
    if (!function.isDeclaration() || !function.getName().starts_with("_Z4sqrt") ||
        !function.getReturnType()->getScalarType()->isFloatTy())
      continue;
    for (llvm::User* user : function.users())
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(user))
        call->setMetadata(llvm::LLVMContext::MD_fpmath, three_ulps);
  }
}

} // namespace specfold::frontend
