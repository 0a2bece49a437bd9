#pragma once

// The functions that checked code calls. Until `finish_checks` they are declarations that touch no
// memory of the kernel's, and take the table's address as an integer.

#include "codegen/checks/abi.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::checks {

using Builder = llvm::IRBuilder<>;

/// The i64 at `offset` bytes from `address`, which does not change during the launch.
llvm::Value* read_table(Builder& builder, llvm::Value* address, std::size_t offset);

llvm::Value* all_below(Builder& builder, llvm::Value* value, llvm::Value* limit);

/// The address of the last of `length` regions from `map` on that begins at or before `address`.
llvm::Value* find_region(Builder& builder, llvm::Value* map, llvm::Value* length,
                         llvm::Value* address);

/// Counts a fault in the `Fault` at `record`. The first one stores `members`, from `place` on.
void record_fault(Builder& builder, llvm::Value* record, llvm::ArrayRef<llvm::Value*> members);

/// Calls the table's `StepHandler` with its listener and `arguments`.
void tell_step(Builder& builder, llvm::Value* table, llvm::ArrayRef<llvm::Value*> arguments);

} // namespace specfold::codegen::checks
