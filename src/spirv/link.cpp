#include "spirv/link.hpp"

#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "spirv/lines.hpp"
#include "spirv/reach.hpp"
#include "spirv/symbols.hpp"
#include "spirv/transform.hpp"
#include "spirv/writer.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

namespace specfold::spirv {
namespace {

using enum spv::Op;

/// Writes each global when it is first used, and so after all that it is made of.
class ModuleLinker {
public:
  ModuleLinker(std::span<const Module> modules, std::span<const SpecIdChanges> spec_ids)
      : modules_(modules), spec_ids_(spec_ids), resolved_(resolve_symbols(modules)),
        ids_(modules.size()) {}

  Module run() {
    for (std::size_t from = 0; from < modules_.size(); ++from) {
      add_preamble(modules_[from]);
      lines_.emplace_back(modules_[from]).copy_files(strings_, bound_);
      for (const Instruction& global : modules_[from].globals()) {
        check_is_known(from, global);
        if (global.result != 0) id_of({from, global.result});
      }
      for (const Function& function : modules_[from].functions()) add_function(from, function);
      for (const EntryPoint& kernel : modules_[from].entry_points()) add_kernel(from, kernel);
    }
    // What a kernel reaches is only known once there is a module.
    const Module draft = finish();
    for (auto& [name, function, interface] : kernels_)
      interface = interface_of(draft, find_reach(draft, std::span(&function, 1)));
    return finish();
  }

private:
  struct Kernel {
    std::string name;
    Id function;
    std::vector<Id> interface;
  };

  const Instruction& definition_of(Symbol symbol) const {
    return modules_[symbol.module].definition(symbol.id);
  }

  Symbol resolve(Symbol symbol) const {
    const auto found = resolved_.find(symbol);
    return found == resolved_.end() ? symbol : found->second;
  }

  /// The IDs in any other cannot be found, nor so be renumbered.
  void check_is_known(std::size_t from, const Instruction& instruction) const {
    if (find_syntax(instruction.opcode) == nullptr ||
        (instruction.opcode == OpExtInst && (!is_opencl_instruction(modules_[from], instruction) ||
                                             !find_opencl_syntax(instruction.operand(1)))))
      fail(errc::kernel_not_supported, "module {} uses an unknown instruction ({})", from,
           to_string(instruction.opcode));
  }

  void add_preamble(const Module& module) {
    version_ = std::max(version_, module.version());
    for (const Instruction& declaration : module.preamble()) {
      if (declaration.opcode == OpCapability) capabilities_.insert(declaration.operand(0));
      if (declaration.opcode == OpExtension) extensions_.insert(declaration.string(0));
      if (declaration.opcode == OpSource && source_.empty())
        source_ = {declaration.operand(0), declaration.operand(1)};
    }
    for (const Instruction& string : module.strings())
      if (string.string(0).starts_with("kernel_"))
        strings_.add(OpString, {bound_++}, string.string(0));
  }

  Id id_of(Symbol symbol) {
    if (symbol.id == 0) return 0;
    std::unordered_map<Id, Id>& ids = ids_[symbol.module];
    if (const auto found = ids.find(symbol.id); found != ids.end()) return found->second;
    if (++depth_ > 8 * limits::nesting)
      fail(errc::build, "the initial values of variables lead through too many others");
    const Id id = make_id(symbol);
    --depth_;
    return ids.try_emplace(symbol.id, id).first->second;
  }

  Id make_id(Symbol symbol) {
    const Instruction& definition = definition_of(symbol);
    const std::span<const Instruction> globals = modules_[symbol.module].globals();
    if (const Symbol target = resolve(symbol); target != symbol)
      return definition.opcode == OpVariable ? variable_as(symbol, target) : id_of(target);
    if (definition.opcode == OpExtInstImport) return add_shared(symbol, instruction_sets_);
    if (definition.opcode == OpFunction && modules_[symbol.module].function(symbol.id).body.empty())
      return add_import(symbol);
    if (&definition >= globals.data() + globals.size()) {
      const Id id = bound_++;
      annotate(symbol, id);
      return id;
    }
    if (definition.opcode == OpTypePointer) return add_pointer_type(symbol);
    return has_identity(symbol) ? add_unique(symbol) : add_shared(symbol, globals_);
  }

  /// Two such globals differ even where they are spelled alike.
  bool has_identity(Symbol symbol) const {
    const Module& module = modules_[symbol.module];
    const Instruction& global = definition_of(symbol);
    if (global.opcode == OpVariable)
      return import_name(module, symbol.id).empty() &&
             !module.find_decoration(symbol.id, spv::Decoration::BuiltIn);
    return !module.member_decorations(symbol.id).empty() ||
           (global.type == 0 && !to_string(global.opcode).starts_with("OpType"));
  }

  /// Its ID comes first, since an initial value may lead back to its variable.
  Id add_unique(Symbol symbol) {
    const Id id = ids_[symbol.module][symbol.id] = bound_++;
    annotate(symbol, id);
    write(globals_, symbol.module, definition_of(symbol));
    return id;
  }

  /// The first ID that was given to something spelled like `symbol`, and whether that is now.
  std::pair<Id, bool> share(Symbol symbol) {
    const Module& module = modules_[symbol.module];
    const Instruction& definition = definition_of(symbol);
    std::vector<Word> key = operands_of(symbol.module, definition);
    key.insert(key.begin(),
               {static_cast<Word>(definition.opcode), id_of({symbol.module, definition.type}),
                static_cast<Word>(key.size())});
    for (const Decoration& decoration : module.decorations(symbol.id)) {
      key.push_back(decoration.operands.size());
      std::ranges::copy(words_of(symbol.module, decoration), std::back_inserter(key));
    }
    const std::string_view name = definition.opcode == OpTypeStruct ? module.name(symbol.id) : "";
    const auto [found, is_new] = shared_.try_emplace({std::move(key), name}, bound_);
    const Id id = ids_[symbol.module][symbol.id] = found->second;
    if (is_new) annotate(symbol, bound_++);
    return {id, is_new};
  }

  Id add_shared(Symbol symbol, Writer& section) {
    const auto [id, is_new] = share(symbol);
    if (is_new) write(section, symbol.module, definition_of(symbol));
    return id;
  }

  Id add_import(Symbol symbol) {
    const auto [id, is_new] = share(symbol);
    if (is_new)
      write_function(imports_, symbol.module, modules_[symbol.module].function(symbol.id));
    return id;
  }

  /// Only through a pointer can a type contain itself.
  Id add_pointer_type(Symbol symbol) {
    const Instruction& pointer = definition_of(symbol);
    if (!open_pointers_.insert(symbol).second) {
      globals_.add(OpTypeForwardPointer, {bound_, pointer.operand(0)});
      return bound_++;
    }
    id_of({symbol.module, pointer.operand(1)});
    const auto promised = ids_[symbol.module].find(symbol.id);
    if (promised == ids_[symbol.module].end()) return add_shared(symbol, globals_);
    const Id id = promised->second;
    annotate(symbol, id);
    write(globals_, symbol.module, pointer);
    return id;
  }

  /// The address of `variable`, with the type that `declaration` gives it.
  Id variable_as(Symbol declaration, Symbol variable) {
    const Id address = id_of(variable);
    const Id type = type_of(declaration);
    if (type == type_of(variable)) return address;
    globals_.add(OpSpecConstantOp, {type, bound_, static_cast<Word>(OpBitcast), address});
    return bound_++;
  }

  Id type_of(Symbol value) { return id_of({value.module, definition_of(value).type}); }

  std::vector<Word> operands_of(std::size_t from, const Instruction& instruction) {
    std::vector<Word> operands(instruction.operands.begin(), instruction.operands.end());
    std::vector<std::uint32_t> positions;
    find_id_operands(modules_[from], instruction, positions);
    for (const std::uint32_t at : positions) operands[at] = id_of({from, operands[at]});
    return operands;
  }

  /// The kind and the operands of a decoration or an execution mode.
  template <class Annotation>
  std::vector<Word> words_of(std::size_t from, const Annotation& annotation) {
    std::vector<Word> words{static_cast<Word>(annotation.kind)};
    for (const Word word : annotation.operands)
      words.push_back(takes_ids(annotation.form) ? id_of({from, word}) : word);
    if constexpr (std::is_same_v<Annotation, Decoration>)
      if (annotation.kind == spv::Decoration::SpecId && spec_ids_[from].contains(words[1]))
        words[1] = spec_ids_[from].at(words[1]);
    return words;
  }

  void annotate(Symbol symbol, Id id) {
    const Module& module = modules_[symbol.module];
    const std::string_view name = module.name(symbol.id);
    if (!name.empty() && may_keep_name(symbol, name)) names_.add(OpName, {id}, name);
    for (const Decoration& decoration : module.decorations(symbol.id)) {
      // Older compilers pass the IDs of these two hints off as literals.
      if (decoration.kind == spv::Decoration::AliasScopeINTEL ||
          decoration.kind == spv::Decoration::NoAliasINTEL ||
          (decoration.kind == spv::Decoration::LinkageAttributes &&
           name.starts_with(constant_marker_prefix)))
        continue;
      std::vector<Word> words = words_of(symbol.module, decoration);
      words.insert(words.begin(), id);
      decorations_.add(decoration.form, words);
    }
    for (const MemberDecoration& decoration : module.member_decorations(symbol.id)) {
      std::vector<Word> words = words_of(symbol.module, decoration);
      words.insert(words.begin(), {id, decoration.member});
      decorations_.add(
          decoration.form == OpDecorateString ? OpMemberDecorateString : OpMemberDecorate, words);
    }
  }

  /// Drivers may take two functions of one name for the same.
  bool may_keep_name(Symbol symbol, std::string_view name) {
    return definition_of(symbol).opcode != OpFunction ||
           function_names_.try_emplace(name, symbol.module).first->second == symbol.module;
  }

  void write(Writer& section, std::size_t from, const Instruction& instruction) {
    check_is_known(from, instruction);
    const Id type = id_of({from, instruction.type});
    const std::vector<Word> operands = operands_of(from, instruction);
    section.add({instruction.opcode, type, id_of({from, instruction.result}), operands});
  }

  void add_function(std::size_t from, const Function& function) {
    const Symbol symbol{from, function.definition.result};
    id_of(symbol);
    if (!function.body.empty() && resolve(symbol) == symbol)
      write_function(definitions_, from, function);
  }

  void write_function(Writer& section, std::size_t from, const Function& function) {
    if (!function.body.empty()) lines_[from].precede(function.definition, section);
    write(section, from, function.definition);
    for (const Instruction& parameter : function.parameters) write(section, from, parameter);
    for (const Instruction& instruction : function.body) {
      lines_[from].precede(instruction, section);
      if (instruction.opcode == OpFunctionCall &&
          resolved_.contains({from, instruction.operand(0)}))
        write_call_across(from, instruction);
      else
        write(section, from, instruction);
    }
    section.add(OpFunctionEnd, {});
  }

  /// The two modules may give a pointer different types.
  void write_call_across(std::size_t from, const Instruction& call) {
    callers_across_.insert(from);
    const Symbol callee = resolve({from, call.operand(0)});
    const auto parameters = modules_[callee.module].function(callee.id).parameters;
    const auto needs_cast = [&](Symbol value, Id type) {
      return definition_of({value.module, definition_of(value).type}).opcode == OpTypePointer &&
             type_of(value) != type;
    };
    std::vector<Word> operands = operands_of(from, call);
    for (std::size_t at = 1; at < std::min(operands.size(), parameters.size() + 1); ++at) {
      const Id wanted = id_of({callee.module, parameters[at - 1].type});
      if (!needs_cast({from, call.operands[at]}, wanted)) continue;
      definitions_.add(OpBitcast, {wanted, bound_, operands[at]});
      operands[at] = bound_++;
    }
    const Id type = id_of({from, call.type});
    const Id result = id_of({from, call.result});
    if (!needs_cast(callee, type))
      return definitions_.add({OpFunctionCall, type, result, operands});
    const Id returned = bound_++;
    definitions_.add({OpFunctionCall, type_of(callee), returned, operands});
    definitions_.add(OpBitcast, {type, result, returned});
  }

  void add_kernel(std::size_t from, const EntryPoint& kernel) {
    std::string name(kernel.name);
    // Compilers name an initializer after its source, and sources often share a name.
    if (!kernel_names_.insert(kernel.name).second) name += fmt::format(".{}", from);
    const Id function = id_of({from, kernel.function});
    kernels_.push_back({std::move(name), function, {}});
    for (const ExecutionMode& mode : kernel.modes) {
      std::vector<Word> words = words_of(from, mode);
      words.insert(words.begin(), function);
      modes_.add(mode.form, words);
    }
    // Only a kernel can forbid contraction, so a library has no way to say whether it allows it.
    if (callers_across_.contains(from) && !kernel.has_mode(spv::ExecutionMode::ContractionOff))
      modes_.add(OpExecutionMode,
                 {function, static_cast<Word>(spv::ExecutionMode::ContractionOff)});
  }

  Module finish() const {
    Writer out;
    for (const Word capability : capabilities_) out.add(OpCapability, {capability});
    for (const std::string_view extension : extensions_) out.add(OpExtension, {}, extension);
    out.add(instruction_sets_);
    out.add(OpMemoryModel, {static_cast<Word>(spv::AddressingModel::Physical64),
                            static_cast<Word>(spv::MemoryModel::OpenCL)});
    for (const auto& [name, function, interface] : kernels_)
      out.add(OpEntryPoint, {static_cast<Word>(spv::ExecutionModel::Kernel), function}, name,
              interface);
    out.add(modes_);
    out.add(strings_);
    if (!source_.empty()) out.add(OpSource, source_);
    for (const Writer* section : {&names_, &decorations_, &globals_, &imports_, &definitions_})
      out.add(*section);
    return out.finish(version_, bound_);
  }

  std::span<const Module> modules_;
  std::span<const SpecIdChanges> spec_ids_;
  const std::map<Symbol, Symbol> resolved_;

  Id bound_ = 1;
  unsigned depth_ = 0;
  std::vector<std::unordered_map<Id, Id>> ids_; ///< The new ID of each, by module.
  std::map<std::pair<std::vector<Word>, std::string_view>, Id> shared_;
  std::set<Symbol> open_pointers_;
  std::set<std::size_t> callers_across_;
  std::map<std::string_view, std::size_t> function_names_;
  std::set<std::string_view> kernel_names_;

  Word version_ = 0;
  std::set<Word> capabilities_;
  std::set<std::string_view> extensions_;
  std::vector<Word> source_;
  std::vector<Kernel> kernels_;
  std::vector<LineCopier> lines_; ///< By module.
  Writer instruction_sets_, modes_, strings_, names_, decorations_, globals_, imports_,
      definitions_;
};

} // namespace

Module link(std::span<const Module> modules, std::span<const SpecIdChanges> spec_ids) {
  return ModuleLinker(modules, spec_ids).run();
}

} // namespace specfold::spirv
