#include "spirv/declarations.hpp"

#include "spirv/images.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace specfold::spirv {
namespace {

class DeclarationStrings {
public:
  explicit DeclarationStrings(const Module& module) {
    for (const Instruction& string : module.strings())
      if (string.string(0).starts_with("kernel_arg_")) sorted_.push_back(string.string(0));
    std::ranges::sort(sorted_);
  }

  /// One for each parameter, or none.
  std::vector<std::string_view> entries(std::string_view key, const KernelInfo& kernel) const {
    if (sorted_.empty()) return {};
    const std::string prefix = fmt::format("{}.{}.", key, kernel.raw_name);
    const auto found = std::ranges::lower_bound(sorted_, std::string_view(prefix));
    if (found == sorted_.end() || !found->starts_with(prefix)) return {};
    std::vector<std::string_view> entries = split(found->substr(prefix.size()));
    if (entries.size() != kernel.parameters.size()) entries.clear();
    return entries;
  }

private:
  /// A comma ends each entry, but the name of a template has commas of its own.
  static std::vector<std::string_view> split(std::string_view list) {
    std::vector<std::string_view> entries;
    int depth = 0;
    for (std::size_t start = 0, at = 0; at < list.size(); ++at) {
      if (list[at] == '<' || list[at] == '(') ++depth;
      if (list[at] == '>' || list[at] == ')') --depth;
      if (list[at] != ',' || depth != 0) continue;
      entries.push_back(list.substr(start, at - start));
      start = at + 1;
    }
    return entries;
  }

  std::vector<std::string_view> sorted_;
};

AccessQualifier access_from(const Instruction& type, std::size_t operand) {
  if (operand >= type.operands.size()) return AccessQualifier::read_only;
  switch (static_cast<spv::AccessQualifier>(type.operands[operand])) {
  case spv::AccessQualifier::WriteOnly: return AccessQualifier::write_only;
  case spv::AccessQualifier::ReadWrite: return AccessQualifier::read_write;
  default: return AccessQualifier::read_only;
  }
}

/// What the module itself tells, whoever made it.
Qualifiers qualifiers_of(const Module& module, const Instruction& definition, ParameterKind kind) {
  Qualifiers qualifiers;
  const Instruction* type = module.find(definition.type);
  const spv::Op opcode = type != nullptr ? type->opcode : spv::Op::OpNop;
  if (opcode == spv::Op::OpTypeImage || opcode == spv::Op::OpTypePipe)
    return {AddressQualifier::global, access_from(*type, opcode == spv::Op::OpTypeImage ? 7 : 0)};
  switch (kind) {
  case ParameterKind::global_pointer: qualifiers.address = AddressQualifier::global; break;
  case ParameterKind::constant_pointer: qualifiers.address = AddressQualifier::constant; break;
  case ParameterKind::local_pointer: qualifiers.address = AddressQualifier::local; break;
  default: return qualifiers;
  }
  qualifiers.is_const = kind == ParameterKind::constant_pointer;
  for (const Decoration& decoration : module.decorations(definition.result)) {
    const auto is = [&](spv::FunctionParameterAttribute attribute) {
      return decoration.kind == spv::Decoration::FuncParamAttr && !decoration.operands.empty() &&
             decoration.operands[0] == static_cast<Word>(attribute);
    };
    qualifiers.is_const |= is(spv::FunctionParameterAttribute::NoWrite);
    qualifiers.is_restrict |= is(spv::FunctionParameterAttribute::NoAlias) ||
                              decoration.kind == spv::Decoration::Restrict;
    qualifiers.is_volatile |= decoration.kind == spv::Decoration::Volatile;
  }
  return qualifiers;
}

} // namespace

std::string declaration_string(std::string_view key, std::string_view kernel,
                               std::span<const std::string_view> entries) {
  std::string text = fmt::format("{}.{}.", key, kernel);
  for (const std::string_view entry : entries) text += fmt::format("{},", entry);
  return text;
}

std::string_view find_hints(const Module& module, std::string_view kernel) {
  const std::string prefix = declaration_string(hints_key, kernel, {});
  for (const Instruction& string : module.strings())
    if (const std::string_view text = string.string(0); text.starts_with(prefix))
      return text.substr(prefix.size(), text.size() - prefix.size() - 1);
  return {};
}

bool describe_image_or_sampler(const Instruction& type, Parameter& parameter) {
  const std::optional<ImageType> image = image_type(type);
  if (!image && type.opcode != spv::Op::OpTypeSampler) return false;
  parameter.kind = image ? ParameterKind::image : ParameterKind::sampler;
  parameter.layout = {.spelling = std::string(image ? to_string(*image) : "sampler"),
                      .size = 8,
                      .alignment = 8,
                      .leaves = {{image ? ScalarType::pointer : ScalarType::i64}}};
  parameter.written = is_writable_image(type);
  parameter.image_type = image;
  return true;
}

void add_declarations(const Module& module, std::span<KernelInfo> kernels) {
  const DeclarationStrings strings(module);
  for (std::size_t k = 0; k < std::min(kernels.size(), module.entry_points().size()); ++k) {
    std::vector<Parameter>& parameters = kernels[k].parameters;
    const auto definitions = module.function(module.entry_points()[k].function).parameters;
    const auto names = strings.entries(parameter_names_key, kernels[k]);
    const auto types = strings.entries(type_names_key, kernels[k]);
    const auto words = strings.entries(qualifiers_key, kernels[k]);
    for (std::size_t i = 0; i < std::min(parameters.size(), definitions.size()); ++i) {
      Parameter& parameter = parameters[i];
      if (parameter.name.empty() && !names.empty()) parameter.name = names[i];
      if (!types.empty()) parameter.type_name = types[i];
      // A stored bundle lacks an image's type.
      if (const Instruction* type = module.find(definitions[i].type))
        describe_image_or_sampler(*type, parameter);
      parameter.qualifiers = qualifiers_of(module, definitions[i], parameter.kind);
      if (words.empty()) continue;
      const auto says = [&](std::string_view word) { return words[i].find(word) != word.npos; };
      parameter.qualifiers.is_const = says("const");
      parameter.qualifiers.is_restrict = says("restrict");
      parameter.qualifiers.is_volatile = says("volatile");
    }
  }
}

} // namespace specfold::spirv
