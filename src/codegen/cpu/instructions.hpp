#pragma once

#include "codegen/common/instructions.hpp"

namespace specfold::codegen::cpu {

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

/// Every offset into `object` fits 32 bits with room to spare; see `LaunchFacts::small_buffers`.
inline bool is_small_object(const llvm::Value* object, bool small_buffers) {
  if (llvm::isa<llvm::AllocaInst, llvm::GlobalVariable>(object)) return true;
  if (!llvm::isa<llvm::Argument>(object)) return false;
  const unsigned space = object->getType()->getPointerAddressSpace();
  return small_buffers || space == spirv_to_llvm::private_space ||
         space == spirv_to_llvm::local_space;
}

inline bool is_barrier(const llvm::Instruction* instruction) {
  return spirv_to_llvm::builtin_of(instruction) == spirv_to_llvm::Builtin::barrier;
}

} // namespace specfold::codegen::cpu
