#include "spirv/error_bounds.hpp"

#include "spirv/grammar.hpp"
#include "spirv/writer.hpp"

#include <spirv/unified1/OpenCL.std.h>

#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

/// What OpenCL allows a division or a square root, in ULP. Nothing for any other operation.
std::optional<float> opencl_bound(const Module& module, const Instruction& operation) {
  if (operation.opcode == OpFDiv) return 2.5F;
  if (is_opencl_instruction(module, operation) && operation.operand(1) == OpenCLLIB::Sqrt)
    return 3.0F;
  return std::nullopt;
}

bool is_single_precision(const Module& module, Id type) {
  const Instruction& definition = module.definition(type);
  if (definition.opcode == OpTypeVector) return is_single_precision(module, definition.operand(0));
  return definition.opcode == OpTypeFloat && definition.operand(0) == 32;
}

} // namespace

std::optional<float> allowed_error(const Module& module, Id result) {
  const Decoration* bound =
      result != 0 ? module.find_decoration(result, max_error_decoration) : nullptr;
  if (bound == nullptr || bound->operands.empty()) return std::nullopt;
  const auto ulps = std::bit_cast<float>(bound->operands[0]);
  if (!opencl_bound(module, module.definition(result)) || !std::isfinite(ulps) || ulps < 0.5F)
    return std::nullopt;
  return ulps;
}

Module with_opencl_error_bounds(const Module& module) {
  std::vector<std::array<Word, 3>> bounds;
  for (const Function& function : module.functions())
    for (const Instruction& operation : function.body)
      if (const std::optional<float> ulps = opencl_bound(module, operation);
          ulps && is_single_precision(module, operation.type) &&
          module.find_decoration(operation.result, max_error_decoration) == nullptr)
        bounds.push_back(
            {operation.result, Word(max_error_decoration), std::bit_cast<Word>(*ulps)});
  if (bounds.empty()) return module;

  Writer out;
  out.add(OpCapability, {Word(max_error_capability)});
  bool needs_extension = true;
  for_each_instruction(module, [&](const Instruction& instruction) {
    if (instruction.opcode != OpCapability && std::exchange(needs_extension, false))
      out.add(OpExtension, {}, max_error_extension);
    if (instruction.opcode == OpLine ||
        instruction.operands.data() == module.globals().front().operands.data())
      for (const auto& bound : std::exchange(bounds, {})) out.add(OpDecorate, bound);
    out.add(instruction);
  });
  return out.finish(module, module.bound());
}

} // namespace specfold::spirv
