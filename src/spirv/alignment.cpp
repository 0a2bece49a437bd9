#include "spirv/alignment.hpp"

#include "specfold/error.hpp"
#include "spirv/reach.hpp"
#include "spirv/types.hpp"

namespace specfold::spirv {
namespace {

std::uint32_t pointee_alignment(Types& types, const Instruction& type) {
  if (type.opcode != spv::Op::OpTypePointer) return 1;
  try {
    return static_cast<std::uint32_t>(types.alignment(type.operand(1)));
  } catch (const Error&) {
    return 1; // It is void or opaque.
  }
}

} // namespace

PointerAlignments pointer_alignments(const Module& module, const EntryPoint& kernel) {
  PointerAlignments alignments;
  Types types(module);
  for (const Instruction& parameter : module.function(kernel.function).parameters)
    alignments.declared.push_back(pointee_alignment(types, module.definition(parameter.type)));
  find_reach(module, kernel).for_each([&](const Instruction& instruction) {
    alignments.built_in |= instruction.opcode == spv::Op::OpConvertPtrToU;
  });
  return alignments;
}

} // namespace specfold::spirv
