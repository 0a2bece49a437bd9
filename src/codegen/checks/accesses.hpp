#pragma once

#include "codegen/checks/abi.hpp"

#include <llvm/IR/Instruction.h>
#include <llvm/Support/Alignment.h>

namespace specfold::codegen::checks {

/// One side of an instruction that touches memory. A copy has two.
struct MemoryUse {
  llvm::Instruction* instruction;
  unsigned operand; ///< That of its pointer.
  llvm::Align alignment;
  bool writes;

  llvm::Value* pointer() const { return instruction->getOperand(operand); }
  llvm::Value* bytes() const;
};

std::vector<MemoryUse> find_memory_uses(llvm::Function& function);

/// `files` are those of the module that was translated.
Place place_of(const llvm::Instruction& instruction, std::span<const spirv::SourceFile> files);

} // namespace specfold::codegen::checks
