#pragma once

// Ways to find instructions that stay valid while the caller rewrites the function.

#include "spirv_to_llvm/builtins.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>

namespace specfold::codegen::cpu {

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

/// A null `value` is for an instruction without a result.
inline void replace(llvm::Instruction& instruction, llvm::Value* value) {
  if (value != nullptr) instruction.replaceAllUsesWith(value);
  instruction.eraseFromParent();
}

/// A load or store that is neither atomic nor volatile.
inline bool is_plain_access(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction) && !instruction.isAtomic() &&
         !instruction.isVolatile();
}

/// One for a scalar.
inline unsigned length_of(const llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  return vector != nullptr ? vector->getNumElements() : 1;
}

/// No SIMD unit divides 64-bit integers, or has the wide product that a constant divisor needs.
inline bool is_long_division(const llvm::Instruction& instruction) {
  return instruction.isIntDivRem() && instruction.getType()->getScalarSizeInBits() > 32;
}

/// All that `pointer` may point into.
inline llvm::SmallVector<const llvm::Value*> objects_of(const llvm::Value* pointer) {
  llvm::SmallVector<const llvm::Value*> objects;
  llvm::getUnderlyingObjects(pointer, objects, nullptr, /*MaxLookup=*/0);
  return objects;
}

/// Every offset into `object` fits 32 bits with room to spare; see `LaunchFacts::small_buffers`.
inline bool is_small_object(const llvm::Value* object, bool small_buffers) {
  if (llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(object)) return true;
  if (!llvm::isa<llvm::Argument>(object)) return false;
  const unsigned space = object->getType()->getPointerAddressSpace();
  return small_buffers || space == spirv_to_llvm::private_space ||
         space == spirv_to_llvm::local_space;
}

} // namespace specfold::codegen::cpu
