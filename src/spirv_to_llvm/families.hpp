#pragma once

// The instruction families, one to a file, and what they ask of each other.

#include "spirv_to_llvm/emit.hpp"
#include "spirv_to_llvm/operation.hpp"

#include <spirv/unified1/OpenCL.std.h>

namespace specfold::spirv_to_llvm {

/// Nothing when the instruction belongs to another family. Otherwise its result, which may be null
/// if it has none.
using Outcome = std::optional<Value*>;

Outcome translate_arithmetic(const Operation& op);
Outcome translate_logic(const Operation& op);
Outcome translate_conversion(const Operation& op);
Outcome translate_composite(const Operation& op);
Outcome translate_address(const Operation& op);
Outcome translate_memory(const Operation& op);
Outcome translate_image(const Operation& op);
Outcome translate_synchronization(const Operation& op);
Outcome translate_collective(const Operation& op);
Outcome translate_sub_group(const Operation& op);

// The operands of `op` are the function's arguments alone.
using OpenClFunction = OpenCLLIB::Entrypoints;
Outcome translate_opencl_maths(const Operation& op, OpenClFunction function);
Outcome translate_opencl_decomposition(const Operation& op, OpenClFunction function);
Outcome translate_opencl_geometry(const Operation& op, OpenClFunction function);
Outcome translate_opencl_integer(const Operation& op, OpenClFunction function);
Outcome translate_opencl_vector(const Operation& op, OpenClFunction function);
Value* translate_printf(const Operation& op);
/// A call to a function that the module leaves for a device library to define.
Value* translate_import(const Operation& op, std::string_view name);
Value* translate_opencl(const Operation& op, OpenClFunction function);

/// Translates any instruction but a label, a phi or a terminator, and defines its result.
void translate_instruction(Reader& reader, const Instruction& instruction);
/// Translates the instruction inside an `OpSpecConstantOp`.
Value* translate_expression(Reader& reader, const Instruction& instruction);

// control_flow.cpp
/// Writes the body of `function` at the builder's position, and leaves the builder after it.
/// Returns its result, or null if it has none.
Value* inline_function(Reader& reader, const spirv::Function& function, Values arguments);
Value* translate_call(const Operation& op);
bool has_attribute(const spirv::Module& module, Id parameter,
                   spv::FunctionParameterAttribute attribute);

// images/instructions.cpp
/// Replaces the kernel's arguments for images and samplers with the values that stand for them.
void receive_images(Reader& reader, llvm::MutableArrayRef<Value*> arguments);

// local_variables.cpp
/// Has the group give its local variables the initial values that the module asks for, if any.
void initialize_local_variables(Reader& reader);

// work_item.cpp
/// The contents of a built-in variable; null when `variable` is anything else.
Value* read_built_in(Reader& reader, Id variable);
/// Of a scalar built-in variable, as an i64, or as an i32 if it concerns sub-groups.
Value* work_item_query(Builder& builder, spv::BuiltIn which);
/// The number of work-items in the group, as an i64.
Value* group_size(Builder& builder);

// sub_group.cpp. A set of lanes is an i64, and a lane is an i32.
Value* present_lanes(Builder& builder);
Value* has_lane(Builder& builder, Value* lanes, Value* lane);
Value* ballot(Builder& builder, Value* condition);
/// A set of lanes as the four 32-bit words that SPIR-V uses.
Value* ballot_vector(Builder& builder, Value* lanes);
/// Takes scalars and vectors of any width.
Value* shuffle(Builder& builder, Value* value, Value* lane);

// synchronization.cpp
void work_group_barrier(Reader& reader);
void sub_group_barrier(Reader& reader);
/// Of what operand 0 points to, as OpenCL 1.x's functions make it: with no order, across the
/// device.
Value* relaxed_update(const Operation& op, llvm::AtomicRMWInst::BinOp update, Value* value);

// memory.cpp
void store(Reader& reader, Value* value, Value* pointer, llvm::Align alignment);

// conversion.cpp. Each rounds once. A bfloat16 is held in an i16.
Value* convert_float(Builder& builder, Value* value, Type* type,
                     spv::FPRoundingMode mode = spv::FPRoundingMode::RTE);
Value* convert_integer(Builder& builder, Value* value, bool is_signed, Type* type,
                       spv::FPRoundingMode mode);
Value* float_to_bfloat(Builder& builder, Value* value);
Value* bfloat_to_float(Builder& builder, Value* value);
/// Prepares a float for a conversion to an integer, which itself rounds toward zero.
Value* round_to_whole(Builder& builder, Value* value, spv::FPRoundingMode mode);
Value* saturating_cast(Builder& builder, Value* value, Type* type, bool is_signed);
/// Turns `nearest`, which was rounded to even, into the result of rounding in `mode`. `above` and
/// `below` say how it lies to the exact value.
Value* redirect_rounding(Builder& builder, Value* nearest, Value* above, Value* below,
                         spv::FPRoundingMode mode);
/// The kind of memory that operand 0 points into.
Value* memory_semantics_of(const Operation& op);

// opencl_maths.cpp
/// An int for each component of the result.
Value* exponent_argument(const Operation& op, std::size_t index);

// opencl_decomposition.cpp
/// What `frexp` gives as the exponent.
Value* exponent_of(Builder& builder, Value* x);
Value* scale_by_power_of_two(Builder& builder, Value* x, Value* exponent);

} // namespace specfold::spirv_to_llvm
