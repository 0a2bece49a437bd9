#pragma once

// LLVM may give an operation any result that its definition allows, and picks by what is constant,
// unrolled or vectorized. These take that freedom away before any such pass has run, so that all
// variants of a kernel give the same bits. Variables have been turned into values by then.

#include <llvm/IR/Instructions.h>

namespace specfold::codegen {

/// All of its arithmetic may be reordered, so nobody counts on its bits.
bool has_relaxed_maths(llvm::Function& kernel);

/// Fuses each multiplication and addition that may be, if the type `has_fma`, and lets nothing fuse
/// later.
void settle_fusion(llvm::Function& kernel, llvm::function_ref<bool(const llvm::Type&)> has_fma);

enum class NanPayload : std::uint8_t { zeros, ones };

/// Which NaN an operation gives depends on the order of its operands. This makes it the positive
/// quiet one with `payload` wherever its bits could be seen. A NaN that is only copied stays.
void settle_nans(llvm::Function& kernel, NanPayload payload);

/// If `value` is a select that `settle_nans` made, what it passes on.
llvm::Value* before_settling(llvm::Value* value);

/// Removes those whose bits cannot be seen any more, as when an array has moved to registers.
void drop_unseen_settling(llvm::Function& kernel);

/// For a square root, LLVM tests the operand instead, and its back ends then drop the select. This
/// undoes the first, so no simplification may follow.
void keep_roots_settled(llvm::Function& kernel);

/// The operands whose bits `instruction` hands on unchanged, but for the sign.
llvm::MutableArrayRef<llvm::Use> carried_operands(llvm::Instruction& instruction);

} // namespace specfold::codegen
