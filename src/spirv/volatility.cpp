#include "spirv/grammar.hpp"
#include "spirv/transform.hpp"
#include "spirv/writer.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace specfold::spirv {
namespace {

using enum spv::Op;

std::vector<Id> decorated_volatile(const Module& module) {
  std::vector<Id> found;
  const auto visit = [&](const Instruction& instruction) {
    if (module.find_decoration(instruction.result, spv::Decoration::Volatile) != nullptr)
      found.push_back(instruction.result);
  };
  std::ranges::for_each(module.globals(), visit);
  for (const Function& function : module.functions()) {
    std::ranges::for_each(function.parameters, visit);
    std::ranges::for_each(function.body, visit);
  }
  return found;
}

/// For each pointer, those that are made from it. A function stands for what it returns.
std::unordered_map<Id, std::vector<Id>> find_derivations(const Module& module) {
  std::unordered_map<Id, std::vector<Id>> derived;
  std::vector<std::uint32_t> positions;
  const auto visit = [&](const Instruction& instruction) {
    if (instruction.type == 0 || instruction.opcode == OpLoad || instruction.opcode == OpVariable ||
        module.definition(instruction.type).opcode != OpTypePointer)
      return;
    find_id_operands(module, instruction, positions);
    for (const std::uint32_t at : positions)
      derived[instruction.operands[at]].push_back(instruction.result);
  };
  std::ranges::for_each(module.globals(), visit);
  for (const Function& function : module.functions())
    for (const Instruction& instruction : function.body) {
      visit(instruction);
      if (instruction.opcode == OpReturnValue)
        derived[instruction.operand(0)].push_back(function.definition.result);
      if (instruction.opcode != OpFunctionCall) continue;
      std::size_t argument = 1;
      for (const Instruction& parameter : module.function(instruction.operand(0)).parameters)
        derived[instruction.operand(argument++)].push_back(parameter.result);
    }
  return derived;
}

/// How many of its first operands are pointers that it reads or writes through.
std::size_t pointer_count(spv::Op opcode) {
  if (opcode == OpLoad || opcode == OpStore) return 1;
  return opcode == OpCopyMemory || opcode == OpCopyMemorySized ? 2 : 0;
}

} // namespace

Module spread_volatility(const Module& module) {
  std::vector<Id> pending = decorated_volatile(module);
  if (pending.empty()) return module;
  std::unordered_map<Id, std::vector<Id>> derived = find_derivations(module);
  std::unordered_set<Id> volatiles;
  while (!pending.empty()) {
    const Id pointer = pending.back();
    pending.pop_back();
    if (volatiles.insert(pointer).second)
      std::ranges::copy(derived[pointer], std::back_inserter(pending));
  }

  Writer out;
  for_each_instruction(module, [&](Instruction instruction) {
    if (std::ranges::none_of(instruction.operands.first(pointer_count(instruction.opcode)),
                             [&](Id pointer) { return volatiles.contains(pointer); }))
      return out.add(instruction);
    const std::size_t mask = find_syntax(instruction.opcode)->required.size();
    std::vector<Word> operands(instruction.operands.begin(), instruction.operands.end());
    operands.resize(std::max(operands.size(), mask + 1));
    operands[mask] |= static_cast<Word>(spv::MemoryAccessMask::Volatile);
    instruction.operands = operands;
    out.add(instruction);
  });
  return out.finish(module, module.bound());
}

} // namespace specfold::spirv
