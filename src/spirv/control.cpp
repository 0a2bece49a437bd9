#include "spirv/control.hpp"

#include "spirv/grammar.hpp"

#include <algorithm>

namespace specfold::spirv {

bool has_loops(const Module& module) {
  std::vector<bool> is_passed(module.bound());
  const auto leads_back = [&](Word target) { return target < module.bound() && is_passed[target]; };
  for (const Function& function : module.functions()) {
    for (const Instruction& instruction : function.body) {
      const spv::Op opcode = instruction.opcode;
      if (opcode == spv::Op::OpLabel) is_passed[instruction.result] = true;
      const bool branches = opcode == spv::Op::OpBranch || opcode == spv::Op::OpBranchConditional ||
                            opcode == spv::Op::OpSwitch;
      if (branches && std::ranges::any_of(instruction.operands, leads_back)) return true;
    }
  }
  return false;
}

bool polls_memory(const Module& module) {
  std::vector<bool> is_atomic(module.bound());
  std::vector<std::uint32_t> positions;
  for (const Function& function : module.functions()) {
    for (const Instruction& instruction : function.body) {
      if (instruction.opcode == spv::Op::OpLoad && instruction.operands.size() > 1 &&
          (instruction.operand(1) & static_cast<Word>(spv::MemoryAccessMask::Volatile)) != 0)
        return true;
      const Syntax* syntax = find_syntax(instruction.opcode);
      is_atomic[instruction.result] = syntax != nullptr && syntax->name.starts_with("OpAtomic");
    }
    if (std::ranges::find(is_atomic, true) == is_atomic.end()) continue;
    for (const Instruction& instruction : function.body) {
      find_id_operands(module, instruction, positions);
      for (const std::uint32_t position : positions)
        if (is_atomic.at(instruction.operand(position))) return true;
    }
  }
  return false;
}

} // namespace specfold::spirv
