#include "spirv/fold.hpp"
#include "spirv/transform.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::spirv {
namespace {

using enum spv::Op;

std::uint64_t chosen_bits(const Module& module, Id constant, const SpecValues& values) {
  const std::optional<std::uint32_t> id = spec_id(module, constant);
  const auto found = id ? values.find(*id) : values.end();
  return found != values.end() ? found->second : scalar_bits(module, constant).value_or(0);
}

class Freezer {
public:
  Freezer(const Module& module, const SpecValues& values)
      : module_(module), values_(values), folder_(module, out_) {}

  Module run() {
    for_each_instruction(module_, [&](const Instruction& instruction) {
      if (!replace(instruction)) out_.add(instruction);
    });
    return out_.finish(module_, folder_.bound());
  }

private:
  /// Returns false if the instruction is to stay as it is.
  bool replace(const Instruction& instruction) {
    switch (instruction.opcode) {
    case OpDecorate: return is_obsolete(instruction);
    case OpSpecConstantTrue:
    case OpSpecConstantFalse:
    case OpSpecConstant:
      folder_.define_scalar(instruction, chosen_bits(module_, instruction.result, values_));
      return true;
    case OpSpecConstantComposite: return folder_.define_composite(instruction);
    case OpSpecConstantOp: return folder_.define_expression(instruction);
    case OpConstantTrue:
    case OpConstantFalse:
    case OpConstant:
    case OpConstantComposite:
    case OpConstantNull:
    case OpUndef: folder_.learn(instruction); return false;
    case OpTypeArray: check_length(instruction.operand(1)); return false;
    default: return false;
    }
  }

  bool is_obsolete(const Instruction& decoration) const {
    const Instruction* target = module_.find(decoration.operand(0));
    return decoration.operand(1) == static_cast<Word>(spv::Decoration::SpecId) ||
           (target && target->opcode == OpSpecConstantOp);
  }

  void check_length(Id length) const {
    const spv::Op origin = module_.definition(length).opcode;
    const std::optional<Scalar> value = folder_.scalar(length);
    if (!value || (origin != OpSpecConstant && origin != OpSpecConstantOp)) return;
    // Integers have no sign, and 200 is a fair length for a byte to give.
    const auto number = value->width == 32 ? static_cast<std::int32_t>(value->bits)
                                           : static_cast<std::int64_t>(value->bits);
    if (number <= 0)
      fail(errc::invalid, "the constants give an array the length {}; it must be positive", number);
  }

  const Module& module_;
  const SpecValues& values_;
  Writer out_;
  Folder folder_;
};

} // namespace

Module freeze(const Module& module, const SpecValues& values) {
  return Freezer(module, values).run();
}

Module set_defaults(const Module& module, const SpecValues& values) {
  if (values.empty()) return module;
  Writer out;
  for_each_instruction(module, [&](const Instruction& instruction) {
    if (spec_id(module, instruction.result))
      out.add_scalar(module.definition(instruction.type), instruction.result,
                     chosen_bits(module, instruction.result, values), /*open=*/true);
    else
      out.add(instruction);
  });
  return out.finish(module, module.bound());
}

} // namespace specfold::spirv
