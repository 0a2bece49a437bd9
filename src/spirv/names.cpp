#include "spirv/transform.hpp"
#include "spirv/types.hpp"
#include "spirv/writer.hpp"

#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

std::map<std::uint32_t, std::string_view> marked_names(const Module& module) {
  std::map<std::uint32_t, std::string_view> names;
  for (const Function& function : module.functions()) {
    const std::string_view name = module.name(function.definition.result);
    if (!name.starts_with(constant_marker_prefix)) continue;
    for (const Instruction& instruction : function.body)
      if (instruction.opcode == OpReturnValue)
        if (const auto id = spec_id(module, instruction.operand(0)))
          names.emplace(*id, name.substr(constant_marker_prefix.size()));
  }
  return names;
}

} // namespace

Module name_constants(const Module& module) {
  const std::map<std::uint32_t, std::string_view> by_spec_id = marked_names(module);
  std::map<Id, std::string_view> names;
  for (const Instruction& global : module.globals())
    if (const auto id = spec_id(module, global.result); id && by_spec_id.contains(*id))
      names.emplace(global.result, by_spec_id.at(*id));
  if (names.empty()) return module;

  Writer out;
  bool written = false;
  for_each_instruction(module, [&](const Instruction& instruction) {
    // The markers' own names ensure that there is such an instruction.
    if (instruction.opcode == OpName && !std::exchange(written, true))
      for (const auto& [id, name] : names) out.add(OpName, {id}, name);
    if (instruction.opcode != OpName || !names.contains(instruction.operand(0)))
      out.add(instruction);
  });
  return out.finish(module, module.bound());
}

} // namespace specfold::spirv
