#include "spirv/parameters.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class ParameterWriter {
public:
  ParameterWriter(const Module& module, std::span<const NewParameter> parameters)
      : module_(module), kernel_(module.function(module.entry_points().front().function)),
        bound_(module.bound() + parameters.size()) {
    const auto declared = module.definition(kernel_.definition.operand(1)).operands;
    std::vector<Word> operands(declared.begin(), declared.end());
    for (Id id = module.bound(); const auto [bits, components] : parameters) {
      const Id scalar = type(OpTypeInt, {bits, 0});
      operands.push_back(components == 1 ? scalar : type(OpTypeVector, {scalar, components}));
      parameters_.add(OpFunctionParameter, {operands.back(), id++});
    }
    signature_ = type(OpTypeFunction, operands);
  }

  Module run(const Writer& decorations) {
    out_.add(OpCapability, {static_cast<Word>(spv::Capability::Int64)});
    const Instruction& first_global = module_.globals().front();
    bool in_functions = false;
    bool in_heading = false;
    for_each_instruction(module_, [&](Instruction instruction) {
      if (instruction.opcode == first_global.opcode && instruction.result == first_global.result)
        out_.add(decorations);
      if (instruction.opcode == OpFunction && !std::exchange(in_functions, true)) out_.add(types_);
      if (instruction.opcode == OpLabel && std::exchange(in_heading, false)) out_.add(parameters_);
      if (instruction.result != kernel_.definition.result) return out_.add(instruction);
      const std::array operands{instruction.operand(0), signature_};
      instruction.operands = operands;
      out_.add(instruction);
      in_heading = true;
    });
    return out_.finish(module_, bound_);
  }

private:
  /// SPIR-V forbids declaring one twice.
  Id type(spv::Op opcode, const std::vector<Word>& operands) {
    Id& id = known_[{opcode, operands}];
    if (id != 0) return id;
    for (const Instruction& global : module_.globals())
      if (global.opcode == opcode && std::ranges::equal(global.operands, operands))
        return id = global.result;
    types_.add({opcode, 0, bound_, operands});
    return id = bound_++;
  }

  const Module& module_;
  const Function& kernel_;
  Id bound_;
  Id signature_ = 0;
  std::map<std::pair<spv::Op, std::vector<Word>>, Id> known_;
  Writer types_;
  Writer parameters_;
  Writer out_;
};

} // namespace

Module append_parameters(const Module& module, std::span<const NewParameter> parameters,
                         const Writer& decorations) {
  return ParameterWriter(module, parameters).run(decorations);
}

} // namespace specfold::spirv
