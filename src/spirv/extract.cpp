#include "spirv/capabilities.hpp"
#include "spirv/grammar.hpp"
#include "spirv/lines.hpp"
#include "spirv/transform.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

namespace specfold::spirv {
namespace {

using enum spv::Op;

class Extractor {
public:
  Extractor(const Module& module, Reach reach, std::span<const EntryPoint> kernels)
      : module_(module), kernels_(kernels), reach_(std::move(reach)), lines_(module) {
    if (!reach_.unknown.empty())
      fail(errc::kernel_not_supported, "{} uses {}, which is not supported",
           kernels.empty() ? "a variable" : fmt::format("kernel '{}'", kernels[0].name),
           reach_.unknown);
    for (const Instruction* set : reach_.instruction_sets) number(*set);
    reach_.for_each([&](const Instruction& instruction) { number(instruction); });
  }

  Module run() {
    write_capabilities(module_, reach_, out_);
    for (const Instruction* set : reach_.instruction_sets) copy(*set);
    out_.add(OpMemoryModel, {static_cast<Word>(spv::AddressingModel::Physical64),
                             static_cast<Word>(spv::MemoryModel::OpenCL)});
    for (const EntryPoint& kernel : kernels_) write_entry_point(kernel);
    for (const EntryPoint& kernel : kernels_)
      for (const ExecutionMode& mode : kernel.modes) annotate(kernel.function, mode);
    write_source_language();
    Id bound = new_ids_.size() + 1;
    lines_.copy_files(out_, bound);
    reach_.for_each([&](const Instruction& instruction) { write_name(instruction); });
    reach_.for_each([&](const Instruction& instruction) { write_decorations(instruction.result); });
    write_globals();
    // The kernel comes last. Khronos's translator wraps it around a function of the same name, and
    // drivers see recursion unless they have met that one first.
    for (const bool imports : {true, false})
      for (auto next = reach_.functions.rbegin(); next != reach_.functions.rend(); ++next)
        if ((*next)->body.empty() == imports) write_function(**next);
    return out_.finish(module_, bound);
  }

private:
  void number(const Instruction& instruction) {
    if (instruction.result != 0) new_ids_.emplace(instruction.result, new_ids_.size() + 1);
  }

  Id renumbered(Id id) const {
    if (id == 0) return 0;
    const auto found = new_ids_.find(id);
    if (found == new_ids_.end())
      fail(errc::invalid, "invalid SPIR-V: %{} is used outside its function", id);
    return found->second;
  }

  void copy(const Instruction& instruction) {
    operands_.assign(instruction.operands.begin(), instruction.operands.end());
    find_id_operands(module_, instruction, positions_);
    for (const std::uint32_t position : positions_)
      operands_[position] = renumbered(operands_[position]);
    out_.add({instruction.opcode, renumbered(instruction.type), renumbered(instruction.result),
              operands_});
  }

  /// Writes a decoration or an execution mode.
  template <class Annotation> void annotate(Id target, const Annotation& annotation) {
    operands_ = {renumbered(target), static_cast<Word>(annotation.kind)};
    for (const Word word : annotation.operands)
      operands_.push_back(takes_ids(annotation.form) ? renumbered(word) : word);
    out_.add(annotation.form, operands_);
  }

  void write_entry_point(const EntryPoint& kernel) {
    std::vector<Id> interface = interface_of(module_, reach_);
    for (Id& variable : interface) variable = renumbered(variable);
    out_.add(OpEntryPoint,
             {static_cast<Word>(spv::ExecutionModel::Kernel), renumbered(kernel.function)},
             kernel.name, interface);
  }

  /// Drivers choose their library of built-in functions by it.
  void write_source_language() {
    const std::span<const Instruction> preamble = module_.preamble();
    const auto source = std::ranges::find(preamble, OpSource, &Instruction::opcode);
    if (source != preamble.end()) out_.add(OpSource, {source->operand(0), source->operand(1)});
  }

  void write_name(const Instruction& instruction) {
    if (instruction.result == 0) return;
    const std::string_view name = module_.name(instruction.result);
    if (!name.empty()) out_.add(OpName, {renumbered(instruction.result)}, name);
  }

  void write_decorations(Id id) {
    if (id == 0) return;
    for (const Decoration& decoration : module_.decorations(id)) {
      // Older compilers pass the IDs of these two hints off as literals.
      if (decoration.kind != spv::Decoration::AliasScopeINTEL &&
          decoration.kind != spv::Decoration::NoAliasINTEL)
        annotate(id, decoration);
    }
  }

  template <class Visit> void for_each_use(const Instruction& user, Visit visit) {
    visit(user.type);
    find_id_operands(module_, user, positions_);
    for (const std::uint32_t position : positions_) visit(user.operands[position]);
  }

  /// The module's own order would serve, but it depends on which kernel first used each global.
  std::vector<const Instruction*> globals_by_depth() {
    std::vector<const Instruction*> globals = reach_.globals;
    std::ranges::sort(globals);
    std::unordered_map<Id, std::size_t> depths;
    for (const Instruction* global : globals) {
      std::size_t depth = 0;
      for_each_use(*global, [&](Id used) {
        if (const auto found = depths.find(used); found != depths.end())
          depth = std::max(depth, found->second + 1);
      });
      depths[global->result] = depth;
    }
    std::ranges::sort(globals, {}, [&](const Instruction* global) {
      return std::pair(depths[global->result], renumbered(global->result));
    });
    return globals;
  }

  void write_globals() {
    std::unordered_set<Id> declared;
    for (const Instruction* global : globals_by_depth()) {
      for_each_use(*global, [&](Id used) {
        const Instruction* type = module_.find(used);
        if (type && type->opcode == OpTypePointer && declared.insert(used).second)
          out_.add(OpTypeForwardPointer, {renumbered(used), type->operand(0)});
      });
      declared.insert(global->result);
      copy(*global);
    }
  }

  void write_function(const Function& function) {
    lines_.precede(function.definition, out_);
    copy(function.definition);
    for (const Instruction& parameter : function.parameters) copy(parameter);
    for (const Instruction& instruction : function.body) {
      lines_.precede(instruction, out_);
      copy(instruction);
    }
    out_.add(OpFunctionEnd, {});
  }

  const Module& module_;
  std::span<const EntryPoint> kernels_;
  const Reach reach_;
  LineCopier lines_;
  std::unordered_map<Id, Id> new_ids_;
  Writer out_;
  std::vector<Word> operands_;
  std::vector<std::uint32_t> positions_;
};

} // namespace

Module extract_kernel(const Module& module, const EntryPoint& kernel) {
  return Extractor(module, find_reach(module, kernel), {&kernel, 1}).run();
}

Module extract_kernels(const Module& module, std::span<const EntryPoint> kernels) {
  std::vector<Id> roots;
  for (const EntryPoint& kernel : kernels)
    std::ranges::copy(roots_of(kernel), std::back_inserter(roots));
  return Extractor(module, find_reach(module, roots), kernels).run();
}

Module extract_globals(const Module& module, std::span<const Id> globals) {
  return Extractor(module, find_reach(module, globals), {}).run();
}

} // namespace specfold::spirv
