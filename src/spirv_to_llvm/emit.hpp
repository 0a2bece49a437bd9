#pragma once

// Idioms that several instruction families write. Nothing here checks types.

#include "spirv_to_llvm/reader.hpp"

namespace specfold::spirv_to_llvm {

using Values = llvm::ArrayRef<Value*>;

inline bool is_composite(const Type* type) { return type->isAggregateType() || type->isVectorTy(); }
/// Of a composite; one for a scalar.
std::uint64_t member_count(const Type* type);
Type* member_type(Type* composite, std::uint64_t index);

/// Whether both are scalars, or both vectors of one length.
bool same_shape(const Type* left, const Type* right);
/// The same shape and width, but of integers.
Type* integers_like(Type* type);
Value* bits_of(Builder& builder, Value* floats);
Value* sign_bit(Builder& builder, Value* floats);
Value* magnitude(Builder& builder, Value* floats);
/// A constant of the type of `like`, in every component.
llvm::Constant* real(const Value* like, double number);
llvm::Constant* whole(const Value* like, std::int64_t number);

/// A scalar is its own only component.
Value* component(Builder& builder, Value* value, unsigned index);
/// A scalar or vector of `type`, whose components `make` gives.
Value* generate(Builder& builder, Type* type, llvm::function_ref<Value*(unsigned)> make);
/// Repeats a scalar to the shape of `type`.
Value* broadcast(Builder& builder, Value* scalar, Type* type);

/// `value` if it is under `end`, and otherwise some number that is: for an index or the amount of a
/// shift. A mask that the source has applied already folds this away.
Value* keep_below(Builder& builder, Value* value, std::uint64_t end);
/// Rounds toward zero. A float that does not fit gives whatever the device makes of it.
Value* truncate_float(Builder& builder, Value* value, Type* type, bool is_signed);
/// Signed or unsigned, quotient or remainder. A zero divisor or an overflow gives some value.
Value* divide_integers(Builder& builder, llvm::Instruction::BinaryOps opcode, Value* dividend,
                       Value* divisor);

Value* multiply_add(Builder& builder, Value* left, Value* right, Value* addend);
Value* dot(Builder& builder, Value* left, Value* right);
/// The upper half of the full product of two integers.
Value* high_product(Builder& builder, Value* left, Value* right, bool is_signed);

/// `call_math` for any float type: vectors go a component at a time, and halves go as floats.
Value* math(Builder& builder, llvm::StringRef name, Values arguments);

Value* cast_pointer(Builder& builder, Value* pointer, unsigned space);

void emit_if(Builder& builder, Value* condition, llvm::function_ref<void()> body);

/// `for (index = first; index < end; index += step) state = body(index, state)`, unsigned. Returns
/// the last state; `state` may be null.
Value* emit_loop(Builder& builder, Value* first, Value* end, Value* step, Value* state,
                 llvm::function_ref<Value*(Value* index, Value* state)> body);

/// A new block, placed after the builder's.
llvm::BasicBlock* create_block(Builder& builder);

} // namespace specfold::spirv_to_llvm
