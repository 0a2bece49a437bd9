#pragma once

// A mask is a vector of i1 with a bit for each active lane. Idle lanes of other values may hold
// poison; those of a mask never do.

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

unsigned width_of(const llvm::Value* vector);
bool is_full(const llvm::Value* mask);

llvm::Value* mask_bits(llvm::IRBuilderBase& builder, llvm::Value* mask);
llvm::Value* any_lane(llvm::IRBuilderBase& builder, llvm::Value* mask);
llvm::Value* all_lanes(llvm::IRBuilderBase& builder, llvm::Value* mask);

/// The lanes of `mask` in which `condition` holds.
llvm::Value* narrow_mask(llvm::IRBuilderBase& builder, llvm::Value* mask, llvm::Value* condition);

/// A loop over the lanes of `mask`, which is not empty, in order. `lane` is an i64.
void for_each_lane(llvm::IRBuilderBase& builder, llvm::Value* mask,
                   llvm::function_ref<void(llvm::Value* lane)> body);

llvm::Value* concatenate(llvm::IRBuilderBase& builder, llvm::ArrayRef<llvm::Value*> vectors);

/// The `count` lanes of `vector` from `first` on.
llvm::Value* slice(llvm::IRBuilderBase& builder, llvm::Value* vector, unsigned first,
                   unsigned count);

} // namespace specfold::codegen::cpu
