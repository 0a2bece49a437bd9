#include "spirv/pieces.hpp"

#include "spirv/amend.hpp"
#include "spirv/writer.hpp"

#include <algorithm>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class PieceWriter {
public:
  explicit PieceWriter(const Module& module)
      : module_(module), kernel_(module.function(module.entry_points().front().function)),
        first_parameter_(module.bound()), bound_(first_parameter_ + piece_parameters.size()) {
    extents_ = type(OpTypeVector, {type(OpTypeInt, {64, 0}), 3});
    const auto declared = module.definition(kernel_.definition.operand(1)).operands;
    std::vector<Word> operands(declared.begin(), declared.end());
    operands.insert(operands.end(), piece_parameters.size(), extents_);
    signature_ = type(OpTypeFunction, operands);
  }

  Module run() {
    out_.add(OpCapability, {static_cast<Word>(spv::Capability::Int64)});
    const Instruction& first_global = module_.globals().front();
    bool in_functions = false;
    bool in_heading = false;
    for_each_instruction(module_, [&](Instruction instruction) {
      if (instruction.opcode == first_global.opcode && instruction.result == first_global.result)
        decorate_parameters();
      if (instruction.opcode == OpFunction && !std::exchange(in_functions, true)) out_.add(types_);
      if (instruction.opcode == OpLabel && std::exchange(in_heading, false)) declare_parameters();
      if (instruction.result != kernel_.definition.result) return out_.add(instruction);
      const std::array operands{instruction.operand(0), signature_};
      instruction.operands = operands;
      out_.add(instruction);
      in_heading = true;
    });
    return out_.finish(module_, bound_);
  }

private:
  void decorate_parameters() {
    for (Id parameter = first_parameter_; const spv::BuiltIn which : piece_parameters)
      out_.add(OpDecorate, {parameter++, static_cast<Word>(spv::Decoration::BuiltIn),
                            static_cast<Word>(which)});
  }

  void declare_parameters() {
    for (Id index = 0; index < piece_parameters.size(); ++index)
      out_.add(OpFunctionParameter, {extents_, first_parameter_ + index});
  }

  /// SPIR-V forbids declaring one twice.
  Id type(spv::Op opcode, const std::vector<Word>& operands) {
    for (const Instruction& global : module_.globals())
      if (global.opcode == opcode && std::ranges::equal(global.operands, operands))
        return global.result;
    types_.add({opcode, 0, bound_, operands});
    return bound_++;
  }

  const Module& module_;
  const Function& kernel_;
  const Id first_parameter_;
  Id bound_;
  Id extents_ = 0;
  Id signature_ = 0;
  Writer types_;
  Writer out_;
};

} // namespace

Module for_pieces(const Module& module) {
  using enum spv::ExecutionMode;
  return amend(PieceWriter(module).run(), {.dropped_modes = {LocalSize, LocalSizeId}});
}

} // namespace specfold::spirv
