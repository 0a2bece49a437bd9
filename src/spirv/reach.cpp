#include "spirv/reach.hpp"

#include "spirv/grammar.hpp"

#include <fmt/core.h>

#include <unordered_set>

namespace specfold::spirv {
namespace {

class ReachFinder {
public:
  explicit ReachFinder(const Module& module) : module_(module) {}

  Reach run(std::span<const Id> roots) {
    for (const Id root : roots) use(root);
    // The lists grow as they are read.
    for (std::size_t index = 0; index < reach_.functions.size(); ++index)
      scan(*reach_.functions[index]);
    for (std::size_t index = 0; index < reach_.globals.size(); ++index)
      scan(*reach_.globals[index]);
    return std::move(reach_);
  }

private:
  void scan(const Function& function) {
    scan(function.definition);
    for (const Instruction& parameter : function.parameters) scan(parameter);
    for (const Instruction& instruction : function.body) {
      // The parser has not checked what follows.
      if (!find_syntax(instruction.opcode)) return meet_unknown(to_string(instruction.opcode));
      scan(instruction);
    }
  }

  void scan(const Instruction& instruction) {
    reach_.steps += 1 + module_.decorations(instruction.result).size();
    if (instruction.type != 0) use(instruction.type);
    find_id_operands(module_, instruction, positions_);
    for (const std::uint32_t position : positions_) use(instruction.operands[position]);
    for (const Decoration& decoration : module_.decorations(instruction.result))
      if (takes_ids(decoration.form))
        for (const Id id : decoration.operands) use(id);

    if (instruction.opcode == spv::Op::OpExtInst && !(is_opencl_instruction(module_, instruction) &&
                                                      find_opencl_syntax(instruction.operand(1)))) {
      const Instruction& set = module_.definition(instruction.operand(0));
      meet_unknown(fmt::format("instruction {} of the set '{}'", instruction.operand(1),
                               set.opcode == spv::Op::OpExtInstImport ? set.string(0) : "?"));
    }
  }

  void use(Id id) {
    ++reach_.steps;
    const Instruction* definition = module_.find(id);
    if (!definition) return meet_unknown(fmt::format("the instruction that defines %{}", id));
    const std::span<const Instruction> globals = module_.globals();
    const bool is_function = definition->opcode == spv::Op::OpFunction;
    const bool is_local = !is_function && definition >= globals.data() + globals.size();
    if (is_local || !seen_.insert(id).second) return;
    if (is_function)
      reach_.functions.push_back(&module_.function(id));
    else if (definition < globals.data())
      reach_.instruction_sets.push_back(definition);
    else
      reach_.globals.push_back(definition);
  }

  void meet_unknown(std::string what) {
    if (reach_.unknown.empty()) reach_.unknown = std::move(what);
  }

  const Module& module_;
  Reach reach_;
  std::unordered_set<Id> seen_;
  std::vector<std::uint32_t> positions_;
};

} // namespace

std::vector<Id> roots_of(const EntryPoint& kernel) {
  std::vector<Id> roots{kernel.function};
  for (const ExecutionMode& mode : kernel.modes)
    if (takes_ids(mode.form)) roots.insert(roots.end(), mode.operands.begin(), mode.operands.end());
  return roots;
}

Reach find_reach(const Module& module, std::span<const Id> roots) {
  return ReachFinder(module).run(roots);
}

std::vector<Id> interface_of(const Module& module, const Reach& reach) {
  const bool lists_every_variable = module.version() >= 0x10400;
  std::vector<Id> interface;
  for (const Instruction* global : reach.globals)
    if (global->opcode == spv::Op::OpVariable &&
        (lists_every_variable || global->operand(0) == static_cast<Word>(spv::StorageClass::Input)))
      interface.push_back(global->result);
  return interface;
}

std::string_view import_name(const Module& module, Id id) {
  const Decoration* linkage = module.find_decoration(id, spv::Decoration::LinkageAttributes);
  if (!linkage || linkage->operands.empty() ||
      linkage->operands.back() != static_cast<Word>(spv::LinkageType::Import))
    return {};
  return Instruction{.opcode = linkage->form, .operands = linkage->operands}.string(0);
}

} // namespace specfold::spirv
