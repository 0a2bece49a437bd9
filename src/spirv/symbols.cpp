#include "spirv/symbols.hpp"

#include "spirv/transform.hpp"
#include "spirv/types.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <set>

namespace specfold::spirv {
namespace {

using enum spv::Op;

bool is_passed_by_value(const Module& module, const Instruction& parameter) {
  return std::ranges::any_of(module.decorations(parameter.result), [](const Decoration& each) {
    return each.kind == spv::Decoration::FuncParamAttr && !each.operands.empty() &&
           each.operands[0] == static_cast<Word>(spv::FunctionParameterAttribute::ByVal);
  });
}

Id pointee_type(const Module& module, const Instruction& pointer) {
  return module.definition(pointer.type).operand(1);
}

/// Compares a use in one module with a definition in another. Compilers disagree on what a pointer
/// points to, and on how to spell a union or an array that is partly zero, so those are not
/// compared.
class TypeMatcher {
public:
  TypeMatcher(const Module& user, const Module& owner) : user_(user), owner_(owner) {}

  bool matches(const Instruction& use, const Instruction& definition) {
    if (use.opcode != definition.opcode) return false;
    if (use.opcode == OpVariable)
      return use.operand(0) == definition.operand(0) &&
             same_contents(pointee_type(user_, use), pointee_type(owner_, definition));
    return same(use.type, definition.type) &&
           std::ranges::equal(user_.function(use.result).parameters,
                              owner_.function(definition.result).parameters,
                              std::bind_front(&TypeMatcher::same_parameter, this));
  }

private:
  bool same_parameter(const Instruction& use, const Instruction& definition) {
    const bool by_value = is_passed_by_value(user_, use);
    return same(use.type, definition.type) && by_value == is_passed_by_value(owner_, definition) &&
           (!by_value || same_contents(pointee_type(user_, use), pointee_type(owner_, definition)));
  }

  bool same_contents(Id used, Id defined) {
    const Instruction& left = user_.definition(used);
    const Instruction& right = owner_.definition(defined);
    // An array of unknown length is declared with one element.
    const bool is_open = left.opcode == OpTypeArray && scalar_bits(user_, left.operand(1)) == 1;
    if (is_open && right.opcode == OpTypeArray)
      return same_contents(left.operand(0), right.operand(0));
    // Compilers spell a value that its declared type does not suit as a struct without a name.
    if (right.opcode == OpTypeStruct && owner_.name(defined).empty() &&
        (left.opcode == OpTypeStruct || left.opcode == OpTypeArray))
      return is_open || Types(user_).size(used) == Types(owner_).size(defined);
    return same(used, defined);
  }

  bool same(Id used, Id defined) {
    if (!compared_.emplace(used, defined).second) return true;
    const Instruction& left = user_.definition(used);
    const Instruction& right = owner_.definition(defined);
    if (left.opcode != right.opcode || left.operands.size() != right.operands.size()) return false;
    switch (left.opcode) {
    case OpTypeInt: return left.operand(0) == right.operand(0);
    case OpTypePointer:
      return left.operand(0) == right.operand(0) &&
             (!is_number(user_, left.operand(1)) || !is_number(owner_, right.operand(1)) ||
              same(left.operand(1), right.operand(1)));
    case OpTypeArray:
      return scalar_bits(user_, left.operand(1)) == scalar_bits(owner_, right.operand(1)) &&
             same(left.operand(0), right.operand(0));
    case OpTypeStruct:
      return is_packed(user_, used) == is_packed(owner_, defined) &&
             std::ranges::equal(left.operands, right.operands,
                                std::bind_front(&TypeMatcher::same, this));
    case OpTypeVector:
    case OpTypeImage:
      return same(left.operand(0), right.operand(0)) &&
             std::ranges::equal(left.operands.subspan(1), right.operands.subspan(1));
    default: return std::ranges::equal(left.operands, right.operands);
    }
  }

  /// A pointer to bytes may point to anything.
  static bool is_number(const Module& module, Id type) {
    const std::optional<ScalarType> scalar = scalar_type(module, type);
    return scalar && scalar != ScalarType::i8 && scalar != ScalarType::pointer;
  }

  static bool is_packed(const Module& module, Id type) {
    return module.find_decoration(type, spv::Decoration::CPacked) != nullptr;
  }

  const Module& user_;
  const Module& owner_;
  std::set<std::pair<Id, Id>> compared_; ///< The first mismatch ends the comparison.
};

std::string spell_symbol(const Module& module, const Instruction& symbol) {
  const Types types(module);
  if (symbol.opcode == OpVariable) {
    std::string pointer = types.spelling(symbol.type);
    pointer.pop_back();
    return pointer;
  }
  std::vector<std::string> parameters;
  for (const Instruction& parameter : module.function(symbol.result).parameters)
    parameters.push_back(types.spelling(
        is_passed_by_value(module, parameter) ? pointee_type(module, parameter) : parameter.type));
  return fmt::format("{}({})", types.spelling(symbol.type), fmt::join(parameters, ", "));
}

class Resolver {
public:
  explicit Resolver(std::span<const Module> modules) : modules_(modules) {}

  std::map<Symbol, Symbol> run() {
    check_kernel_names();
    for (std::size_t index = 0; index < modules_.size(); ++index) {
      for (const Instruction& global : modules_[index].globals())
        if (global.opcode == OpVariable) declare({index, global.result});
      for (const Function& function : modules_[index].functions())
        declare({index, function.definition.result});
    }
    // A kernel can be called by its name, unless its compiler exports a function to that end.
    for (std::size_t index = 0; index < modules_.size(); ++index)
      for (const EntryPoint& kernel : modules_[index].entry_points())
        definitions_.try_emplace(kernel.name, Definition{{index, kernel.function}, false});

    std::map<Symbol, Symbol> resolved;
    for (const auto& [name, symbol] : declared_) {
      const auto found = definitions_.find(name);
      if (found == definitions_.end() || found->second.symbol == symbol) continue;
      check_types(name, symbol, found->second.symbol);
      resolved.emplace(symbol, found->second.symbol);
    }
    return resolved;
  }

private:
  struct Definition {
    Symbol symbol;
    bool is_weak;
  };

  void check_kernel_names() const {
    std::map<std::string_view, std::size_t> homes;
    for (std::size_t index = 0; index < modules_.size(); ++index)
      for (const EntryPoint& kernel : modules_[index].entry_points()) {
        const auto [earlier, is_first] = homes.try_emplace(kernel.name, index);
        if (!is_first && !kernel.has_mode(spv::ExecutionMode::Initializer) &&
            !kernel.has_mode(spv::ExecutionMode::Finalizer))
          fail(errc::build, "the kernel '{}' is defined twice, in modules {} and {}", kernel.name,
               earlier->second, index);
      }
  }

  void declare(Symbol symbol) {
    const Decoration* linkage =
        modules_[symbol.module].find_decoration(symbol.id, spv::Decoration::LinkageAttributes);
    if (linkage == nullptr) return;
    const std::string_view name = Instruction{linkage->form, 0, 0, linkage->operands}.string(0);
    const auto kind = static_cast<spv::LinkageType>(linkage->operands.back());
    // Each module keeps its own marker, since it names a constant of that module.
    if (name.starts_with(constant_marker_prefix)) return;
    declared_.emplace_back(name, symbol);
    if (kind == spv::LinkageType::Import) return;

    const Definition added{symbol, kind != spv::LinkageType::Export};
    const auto [kept, is_first] = definitions_.try_emplace(name, added);
    if (is_first || added.is_weak) return;
    if (!kept->second.is_weak)
      fail(errc::build, "'{}' is defined twice, in modules {} and {}", name,
           kept->second.symbol.module, symbol.module);
    kept->second = added;
  }

  void check_types(std::string_view name, Symbol use, Symbol definition) const {
    const Module& user = modules_[use.module];
    const Module& owner = modules_[definition.module];
    const Instruction& declared = user.definition(use.id);
    const Instruction& defined = owner.definition(definition.id);
    if (!TypeMatcher(user, owner).matches(declared, defined))
      fail(errc::build, "'{}' is {} in module {}, but is defined as {} in module {}", name,
           spell_symbol(user, declared), use.module, spell_symbol(owner, defined),
           definition.module);
  }

  std::span<const Module> modules_;
  std::vector<std::pair<std::string_view, Symbol>> declared_;
  std::map<std::string_view, Definition> definitions_;
};

} // namespace

std::map<Symbol, Symbol> resolve_symbols(std::span<const Module> modules) {
  return Resolver(modules).run();
}

} // namespace specfold::spirv
