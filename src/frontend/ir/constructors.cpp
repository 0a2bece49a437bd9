#include "frontend/ir/constructors.hpp"

#include "frontend/unit.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <map>

namespace specfold::frontend {
namespace {

/// Removes the list, and gives its functions in the order of their priorities.
std::vector<llvm::Function*> take_listed(llvm::Module& module, std::string_view name) {
  llvm::GlobalVariable* list = module.getNamedGlobal(name);
  if (list == nullptr || !list->hasInitializer()) return {};
  std::multimap<std::uint64_t, llvm::Function*> by_priority;
  for (unsigned i = 0; const auto* entry = list->getInitializer()->getAggregateElement(i); ++i) {
    const auto* priority =
        llvm::dyn_cast_or_null<llvm::ConstantInt>(entry->getAggregateElement(0U));
    llvm::Constant* address = entry->getAggregateElement(1U);
    if (address != nullptr && address->isNullValue()) continue;
    auto* function =
        address ? llvm::dyn_cast<llvm::Function>(address->stripPointerCasts()) : nullptr;
    if (priority == nullptr || function == nullptr || !function->arg_empty())
      fail(errc::invalid, "entry {} of {} is not a function without parameters", i, name);
    by_priority.emplace(priority->getZExtValue(), function);
  }
  if (list->use_empty()) list->eraseFromParent();
  const auto functions = llvm::make_second_range(by_priority);
  return {functions.begin(), functions.end()};
}

/// A new last function of the module.
std::string add_kernel_that_calls(llvm::Function& callee, llvm::ArrayRef<llvm::Value*> arguments) {
  llvm::IRBuilder<> builder(callee.getContext());
  auto* kernel = llvm::Function::Create(
      llvm::FunctionType::get(builder.getVoidTy(), false), llvm::Function::ExternalLinkage,
      llvm::StringRef(hidden_kernel_prefix) + callee.getName(), callee.getParent());
  kernel->setCallingConv(llvm::CallingConv::SPIR_KERNEL);
  builder.SetInsertPoint(llvm::BasicBlock::Create(callee.getContext(), "", kernel));
  builder.CreateCall(&callee, arguments)->setCallingConv(callee.getCallingConv());
  builder.CreateRetVoid();
  return kernel->getName().str();
}

std::vector<std::string> make_kernels(llvm::Module& module, std::string_view list) {
  std::vector<std::string> names;
  for (llvm::Function* function : take_listed(module, list)) {
    if (function->isDeclaration() || !llvm_to_spirv::is_kernel(*function)) {
      names.push_back(add_kernel_that_calls(*function, {}));
      continue;
    }
    function->setLinkage(llvm::GlobalValue::ExternalLinkage);
    module.getFunctionList().splice(module.end(), module.getFunctionList(), function);
    names.push_back(function->getName().str());
  }
  return names;
}

/// A finalizer is only ever inspected, so it need not know the destructor's object.
void take_registered_destructors(llvm::Module& module, std::vector<std::string>& finalizers) {
  llvm::Function* at_exit = module.getFunction("__cxa_atexit");
  if (at_exit == nullptr || !at_exit->isDeclaration()) return;
  for (llvm::User* user : llvm::make_early_inc_range(at_exit->users())) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(user);
    if (call == nullptr || call->arg_empty() || !call->use_empty()) continue;
    auto* destructor = llvm::dyn_cast<llvm::Function>(call->getArgOperand(0)->stripPointerCasts());
    if (destructor == nullptr) continue;
    llvm::SmallVector<llvm::Value*> arguments;
    for (const llvm::Argument& parameter : destructor->args())
      arguments.push_back(llvm::Constant::getNullValue(parameter.getType()));
    finalizers.push_back(add_kernel_that_calls(*destructor, arguments));
    call->eraseFromParent();
  }
}

} // namespace

LifetimeKernels make_lifetime_kernels(llvm::Module& module) {
  LifetimeKernels kernels{make_kernels(module, "llvm.global_ctors"),
                          make_kernels(module, "llvm.global_dtors")};
  take_registered_destructors(module, kernels.finalizers);
  return kernels;
}

} // namespace specfold::frontend
