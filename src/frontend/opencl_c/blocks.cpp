#include "frontend/opencl_c/blocks.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace specfold::frontend {
namespace {

bool calls_through_pointer(const llvm::Function& function) {
  return llvm::any_of(llvm::instructions(function), [](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    return call != nullptr && call->isIndirectCall();
  });
}

bool is_block_code(const llvm::Function& function) {
  return function.hasLocalLinkage() && function.getName().contains("block_invoke");
}

} // namespace

void drop_block_addresses(llvm::Module& module) {
  // A call through null would be deleted, where it should be refused.
  if (llvm::none_of(module, is_block_code) || llvm::any_of(module, calls_through_pointer)) return;
  for (llvm::Function& function : module)
    if (is_block_code(function))
      function.replaceUsesWithIf(llvm::ConstantPointerNull::get(function.getType()),
                                 [](const llvm::Use& use) {
                                   const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
                                   return call == nullptr || !call->isCallee(&use);
                                 });
}

} // namespace specfold::frontend
