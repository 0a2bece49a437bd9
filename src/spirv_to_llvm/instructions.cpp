// Hands each instruction to its family.

#include "spirv/error_bounds.hpp"
#include "spirv/grammar.hpp"
#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"
#include "support/fail.hpp"

#include <llvm/IR/MDBuilder.h>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

Outcome translate_pure(const Operation& op) {
  for (const auto family : {translate_address, translate_arithmetic, translate_conversion,
                            translate_logic, translate_composite})
    if (const Outcome outcome = family(op)) return outcome;
  return std::nullopt;
}

Value* translate_any(const Operation& op) {
  switch (op.opcode) {
  case OpFunctionCall: return translate_call(op);
  case OpExtInst:
    if (!spirv::is_opencl_instruction(op.reader.module, op.instruction))
      refuse(fmt::format("the instruction set '{}'",
                         op.reader.module.definition(op.word(0)).string(0)));
    if (spirv::find_opencl_syntax(op.word(1)) == nullptr)
      refuse(fmt::format("OpenCL.std instruction {}", op.word(1)));
    return translate_opencl(op.drop_front(2), static_cast<OpenClFunction>(op.word(1)));
  default: break;
  }
  for (const auto family : {translate_memory, translate_pure, translate_synchronization,
                            translate_collective, translate_sub_group, translate_image})
    if (const Outcome outcome = family(op)) return *outcome;
  refuse(op.opcode);
}

Value* checked_result(const Operation& op, Value* result) {
  Type* type = result != nullptr ? result->getType() : op.builder.getVoidTy();
  if (type != op.type)
    op.reject(fmt::format("it yields {} but declares {}", spelling(type), spelling(op.type)));
  if (!type->isAggregateType() || llvm::isa<llvm::Constant>(result)) return result;
  // Code generators take such a value apart.
  const std::uint64_t elements = op.reader.types.elements(type);
  if (elements > limits::value_elements)
    fail(errc::build, "value %{} is too large; the limit is {} elements", op.instruction.result,
         limits::value_elements);
  if (op.opcode != OpCompositeInsert) op.reader.spend(elements);
  return result;
}

} // namespace

Value* translate_opencl(const Operation& op, OpenClFunction function) {
  if (function == OpenCLLIB::Printf) return translate_printf(op);
  for (const auto family :
       {translate_opencl_maths, translate_opencl_integer, translate_opencl_vector,
        translate_opencl_geometry, translate_opencl_decomposition})
    if (const Outcome outcome = family(op, function)) return *outcome;
  refuse(fmt::format("the function {}", spirv::find_opencl_syntax(function)->name));
}

void translate_instruction(Reader& reader, const Instruction& instruction) {
  reader.builder.clearFastMathFlags();
  const Builder::FastMathFlagGuard restore_error_bound(reader.builder);
  if (const std::optional<float> ulps = spirv::allowed_error(reader.module, instruction.result))
    reader.builder.setDefaultFPMathTag(
        llvm::MDBuilder(reader.builder.getContext()).createFPMath(*ulps));
  const Operation op(reader, instruction);
  Value* result = translate_any(op);
  if (!op.type->isVoidTy()) reader.define(instruction.result, checked_result(op, result));
}

Value* translate_expression(Reader& reader, const Instruction& instruction) {
  reader.builder.clearFastMathFlags();
  const Operation op(reader, instruction);
  const Outcome outcome = translate_pure(op);
  op.require(outcome.has_value(), "it cannot be part of a constant");
  return checked_result(op, *outcome);
}

} // namespace specfold::spirv_to_llvm
