#pragma once

// For stages that lay an array out anew, and so must see every access to it.

#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace specfold::codegen::cpu {

/// Of each scalar that a load or store moves.
std::uint64_t element_bytes(const llvm::Instruction& access);

/// The loads and stores of aligned scalars and vectors. Nothing if `array` is used in another way.
std::optional<llvm::SmallVector<llvm::Instruction*>> accesses_to(llvm::Value& array);

/// An i64, in bytes.
llvm::Value* offset_within(llvm::IRBuilderBase& builder, llvm::Value* pointer, llvm::Value& array);

/// Replaces `access` with one for each of its scalars. `address_of` gets the scalar's distance in
/// bytes from the first. `builder` is at `access`.
void access_by_elements(llvm::IRBuilderBase& builder, llvm::Instruction& access,
                        llvm::function_ref<llvm::Value*(std::uint64_t distance)> address_of);

} // namespace specfold::codegen::cpu
