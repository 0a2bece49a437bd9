#pragma once

// Ways to find instructions that stay valid while the caller rewrites the function.

#include "spirv_to_llvm/builtins.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace specfold::codegen {

template <class Kind> llvm::SmallVector<Kind*> find_all(llvm::Function& function) {
  llvm::SmallVector<Kind*> found;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    if (auto* match = llvm::dyn_cast<Kind>(&instruction)) found.push_back(match);
  return found;
}

inline llvm::SmallVector<llvm::CallInst*> find_calls(llvm::Function& function,
                                                     spirv_to_llvm::Builtin builtin) {
  auto calls = find_all<llvm::CallInst>(function);
  llvm::erase_if(calls, [&](auto* call) { return spirv_to_llvm::builtin_of(call) != builtin; });
  return calls;
}

inline std::uint64_t private_bytes(llvm::Function& function) {
  std::uint64_t bytes = 0;
  for (const llvm::AllocaInst* array : find_all<llvm::AllocaInst>(function))
    bytes += *array->getAllocationSize(function.getDataLayout());
  return bytes;
}

/// A null `value` is for an instruction without a result.
inline void replace(llvm::Instruction& instruction, llvm::Value* value) {
  if (value != nullptr && !instruction.getType()->isVoidTy()) instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

/// All that `pointer` may point into.
inline llvm::SmallVector<const llvm::Value*> objects_of(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return objects;
}

inline bool passes_between_blocks(const llvm::Instruction& value) {
  return llvm::any_of(value.users(), [&](const llvm::User* user) {
    return llvm::isa<llvm::PHINode>(user) ||
           llvm::cast<llvm::Instruction>(user)->getParent() != value.getParent();
  });
}

} // namespace specfold::codegen
