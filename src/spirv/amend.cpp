#include "spirv/amend.hpp"

#include "spirv/transform.hpp"
#include "spirv/writer.hpp"

#include <algorithm>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class Amender {
public:
  Amender(const Module& module, const Amendments& amendments)
      : module_(module), amendments_(amendments), bound_(module.bound()) {}

  Module run() {
    bool needs_extension = !amendments_.weak_symbols.empty();
    for_each_instruction(module_, [&](const Instruction& instruction) {
      if (instruction.opcode != OpCapability && std::exchange(needs_extension, false))
        out_.add(OpExtension, {}, "SPV_KHR_linkonce_odr");
      write(instruction);
    });
    return out_.finish(module_, bound_);
  }

private:
  void write(const Instruction& instruction) {
    switch (instruction.opcode) {
    case OpMemoryModel:
      out_.add(instruction);
      among_entry_points_ = true;
      return;
    case OpEntryPoint:
      if (amendments_.dropped_kernels.contains(instruction.string(2)))
        dropped_.insert(instruction.operand(1));
      else
        out_.add(instruction);
      return;
    case OpExecutionMode:
    case OpExecutionModeId:
      if (!dropped_.contains(instruction.operand(0)) &&
          !amendments_.dropped_modes.contains(spv::ExecutionMode{instruction.operand(1)}))
        out_.add(instruction);
      return;
    default: break;
    }
    if (std::exchange(among_entry_points_, false)) write_modes_and_strings();
    if (!is_weak_export(instruction)) return out_.add(instruction);
    std::vector<Word> operands(instruction.operands.begin(), instruction.operands.end());
    operands.back() = static_cast<Word>(spv::LinkageType::LinkOnceODR);
    out_.add(OpDecorate, operands);
  }

  bool is_weak_export(const Instruction& instruction) const {
    return instruction.opcode == OpDecorate &&
           instruction.operand(1) == static_cast<Word>(spv::Decoration::LinkageAttributes) &&
           amendments_.weak_symbols.contains(instruction.string(2));
  }

  void write_modes_and_strings() {
    for (const EntryPoint& kernel : module_.entry_points()) {
      if (dropped_.contains(kernel.function)) continue;
      for (auto [mode, end] = amendments_.modes.equal_range(kernel.name); mode != end; ++mode) {
        if (kernel.has_mode(static_cast<spv::ExecutionMode>(mode->second.front()))) continue;
        std::vector<Word> operands{kernel.function};
        std::ranges::copy(mode->second, std::back_inserter(operands));
        out_.add(OpExecutionMode, operands);
      }
    }
    for (const std::string& text : amendments_.strings) out_.add(OpString, {bound_++}, text);
  }

  const Module& module_;
  const Amendments& amendments_;
  Id bound_;
  Writer out_;
  std::set<Id> dropped_;
  bool among_entry_points_ = false;
};

} // namespace

Module amend(const Module& module, const Amendments& amendments) {
  if (amendments.strings.empty() && amendments.modes.empty() && amendments.weak_symbols.empty() &&
      amendments.dropped_kernels.empty() && amendments.dropped_modes.empty())
    return module;
  return Amender(module, amendments).run();
}

Module without_body(const Module& module) {
  const Id kernel = module.entry_points().front().function;
  Writer out;
  bool in_kernel = false;
  bool skipping = false;
  for_each_instruction(module, [&](const Instruction& instruction) {
    if (instruction.opcode == OpFunction) in_kernel = instruction.result == kernel;
    if (instruction.opcode == OpFunctionEnd) skipping = false;
    if (skipping) return;
    out.add(instruction);
    skipping = in_kernel && instruction.opcode == OpLabel;
    if (skipping) out.add(OpReturn, {});
  });
  const Module emptied = out.finish(module, module.bound());
  return extract_kernel(emptied, emptied.entry_points().front());
}

} // namespace specfold::spirv
