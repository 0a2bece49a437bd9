#pragma once

// Structured control flow for a builder that is at the end of an unfinished block.

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

using Values = llvm::SmallVector<llvm::Value*, 4>;

llvm::BasicBlock* new_block(llvm::IRBuilderBase& builder, const llvm::Twine& name);
llvm::AllocaInst* new_variable(llvm::IRBuilderBase& builder, llvm::Type* type,
                               const llvm::Twine& name = "");

/// Stack memory that holds nothing from one instruction of the kernel to the next, so that all
/// vectors of a group can share it.
llvm::AllocaInst* new_temporary(llvm::IRBuilderBase& builder, llvm::Type* type);
bool is_temporary(const llvm::AllocaInst& variable);

/// The values of whichever arm ran. A constant `condition` builds only one.
Values if_likely(llvm::IRBuilderBase& builder, llvm::Value* condition,
                 llvm::function_ref<Values()> likely, llvm::function_ref<Values()> otherwise);

/// Counts from zero; `count` is at least 1.
void repeat(llvm::IRBuilderBase& builder, llvm::Value* count,
            llvm::function_ref<void(llvm::Value* index)> body);

/// Makes `function` return at once unless the condition holds.
void return_unless(llvm::Function& function,
                   llvm::function_ref<llvm::Value*(llvm::IRBuilder<>&)> condition);

/// Replaces `instruction` with what `build` returns, which may take control flow to compute.
void expand(llvm::Instruction& instruction,
            llvm::function_ref<llvm::Value*(llvm::IRBuilderBase&)> build);

} // namespace specfold::codegen::cpu
