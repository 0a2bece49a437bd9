#pragma once

#include "codegen/common/instructions.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::nvptx {

using spirv_to_llvm::Builtin;
using spirv_to_llvm::builtin_of;
using Builder = llvm::IRBuilder<>;

/// NVPTX's address spaces.
enum Space : std::uint8_t { generic_space = 0, global_space = 1, shared_space = 3 };

/// An operation of a whole sub-group.
bool is_collective(const llvm::Instruction& instruction);
unsigned constant_argument(const llvm::CallInst& call, unsigned index);
/// Leaves any value but a pointer as it is.
llvm::Value* to_generic(Builder& builder, llvm::Value* value);

/// Moves the body of `from` to a new function of this type, which takes over its name.
llvm::Function& move_body(llvm::Function& from, llvm::FunctionType* type);
/// A function that is inlined later; `builder` moves to its entry.
llvm::Function& start_helper(Builder& builder, llvm::Module& module, llvm::Type* result,
                             llvm::ArrayRef<llvm::Type*> parameters);
/// A function without effects that stays one; `builder` moves to its entry. All its users call one
/// copy, since the driver's time grows with the length of the code.
llvm::Function& start_routine(Builder& builder, llvm::Module& module, llvm::StringRef name,
                              llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters);
/// `usual`, unless `is_rare`.
llvm::Value* call_if_rare(Builder& builder, llvm::Value* usual, llvm::Value* is_rare,
                          llvm::Function& routine, llvm::ArrayRef<llvm::Value*> arguments);
llvm::BasicBlock* add_block(Builder& builder, const llvm::Twine& name);

/// Loads the field at `offset` of the kernel's `LaunchContext`.
llvm::Value* read_context(Builder& builder, std::size_t offset, llvm::Type* type);

// Special registers, as i32.
llvm::CallInst* thread_index(Builder& builder, unsigned dimension);
llvm::CallInst* block_index(Builder& builder, unsigned dimension);
llvm::CallInst* block_extent(Builder& builder, unsigned dimension);

/// Roughly how many machine instructions it becomes.
unsigned weight(const llvm::Instruction& instruction);
/// How many its result takes. Predicates have a file of their own.
unsigned registers_of(const llvm::Instruction& instruction);
/// Whether it only computes a value, so that it can move to any block that runs with its own.
bool is_pure(const llvm::Instruction& instruction);
bool is_global_load(const llvm::Instruction& instruction);
bool is_shared_load(const llvm::Instruction& instruction);

} // namespace specfold::codegen::nvptx
