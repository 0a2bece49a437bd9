#include "commands.hpp"
#include "output.hpp"
#include "specfold/error.hpp"
#include "values.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <unordered_map>

namespace specfold::tools {
namespace {

/// JSON has no infinity or NaN, so those are strings.
Json leaf_json(const Bytes& bytes, const Leaf& leaf) {
  const Value value = read_leaf(bytes, leaf);
  if (const auto* truth = std::get_if<bool>(&value.held())) return *truth;
  if (const auto* integer = std::get_if<std::int64_t>(&value.held())) return *integer;
  const double number = std::get<double>(value.held());
  return std::isfinite(number) ? Json(number) : Json(fmt::format("{}", number));
}

Json value_json(const Bytes& bytes, const Layout& layout) {
  Json leaves = Json::array();
  for (const Leaf& leaf : layout.leaves) leaves.push_back(leaf_json(bytes, leaf));
  return leaves.size() == 1 ? leaves.front() : leaves;
}

/// As `--set` takes it.
std::string value_text(const Bytes& bytes, const Layout& layout) {
  std::vector<std::string> leaves;
  for (const Leaf& leaf : layout.leaves) {
    const Value value = read_leaf(bytes, leaf);
    const auto* number = std::get_if<double>(&value.held());
    if (!number)
      leaves.push_back(leaf_json(bytes, leaf).dump());
    else if (leaf.type == ScalarType::f64)
      leaves.push_back(fmt::format("{}", *number));
    else
      leaves.push_back(fmt::format("{}", static_cast<float>(*number)));
  }
  return fmt::format("{}", fmt::join(leaves, ","));
}

/// Nothing when no key singles the constant out, so that it cannot have been set.
std::optional<Bytes> current_value(const InputBundle& bundle, const ConstantInfo& constant) {
  std::vector<ConstantKey> keys{constant.raw_name, constant.name};
  if (constant.ids.size() == 1) keys.emplace_back(constant.ids.front());
  for (const ConstantKey& key : keys) {
    try {
      if (bundle.has_specialization_constant(key) && &bundle.constant(key) == &constant)
        return bundle.get_specialization_constant(key);
    } catch (const Error&) {
      continue; // This key is ambiguous.
    }
  }
  return std::nullopt;
}

template <class T> Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json describe(const KernelInfo& kernel) {
  Json parameters = Json::array();
  for (const Parameter& parameter : kernel.parameters)
    parameters.push_back({{"name", parameter.name},
                          {"kind", to_string(parameter.kind)},
                          {"type", parameter.layout.spelling},
                          {"size", parameter.layout.size},
                          {"written", parameter.written}});
  return {{"name", kernel.name},
          {"raw_name", kernel.raw_name},
          {"parameters", parameters},
          {"required_group_size", or_null(kernel.required_group_size)},
          {"required_sub_group_size", or_null(kernel.required_sub_group_size)}};
}

Json describe(const InputBundle& bundle, const ConstantInfo& constant) {
  const Layout& layout = constant.layout;
  Json leaves = Json::array();
  for (const Leaf& leaf : layout.leaves)
    leaves.push_back({{"type", to_string(leaf.type)}, {"offset", leaf.offset}});
  return {{"name", constant.name},
          {"raw_name", constant.raw_name},
          {"ids", constant.ids},
          {"type", layout.spelling},
          {"size", layout.size},
          {"leaves", leaves},
          {"default", value_json(constant.default_value, layout)},
          {"value",
           value_json(current_value(bundle, constant).value_or(constant.default_value), layout)},
          {"kernels", constant.kernels}};
}

void print_kernel(const KernelInfo& kernel) {
  fmt::print("kernel {}", printable(kernel.name));
  if (kernel.raw_name != kernel.name) fmt::print(" ({})", printable(kernel.raw_name));
  if (kernel.required_group_size)
    fmt::print(", groups of {}", fmt::join(*kernel.required_group_size, "x"));
  if (kernel.required_sub_group_size)
    fmt::print(", sub-groups of {}", *kernel.required_sub_group_size);
  fmt::print("\n");
  for (std::size_t index = 0; const Parameter& parameter : kernel.parameters)
    fmt::print("  {}: {}{}{}{}\n", index++, parameter.layout.spelling,
               parameter.name.empty() ? "" : " ", printable(parameter.name),
               parameter.written ? " (written)" : "");
}

void print_constants(const InputBundle& bundle) {
  std::unordered_map<std::string_view, std::string> kernel_names;
  for (const KernelInfo& kernel : bundle.kernels())
    kernel_names[kernel.raw_name] = printable(kernel.name);
  for (const ConstantInfo& constant : bundle.constants()) {
    fmt::print("constant {}{}(ID{} {}): {} = {}", printable(constant.name),
               constant.name.empty() ? "" : " ", constant.ids.size() == 1 ? "" : "s",
               fmt::join(constant.ids, ", "), constant.layout.spelling,
               value_text(constant.default_value, constant.layout));
    if (const auto value = current_value(bundle, constant);
        value && value != constant.default_value)
      fmt::print(", set to {}", value_text(*value, constant.layout));
    std::vector<std::string_view> readers;
    readers.reserve(constant.kernels.size());
    for (const std::string& kernel : constant.kernels) readers.emplace_back(kernel_names[kernel]);
    if (readers.empty()) readers.emplace_back("no kernel");
    fmt::print("\n  read by {}\n", fmt::join(readers, ", "));
  }
}

} // namespace

void inspect_command(const Options& options) {
  const InputBundle bundle = options.input.load();
  if (!options.json) {
    if (bundle.kernels().empty()) fmt::print("no kernels\n");
    for (const KernelInfo& kernel : bundle.kernels()) print_kernel(kernel);
    return print_constants(bundle);
  }
  Json all{{"kernels", Json::array()}, {"constants", Json::array()}};
  for (const KernelInfo& kernel : bundle.kernels()) all["kernels"].push_back(describe(kernel));
  for (const ConstantInfo& constant : bundle.constants())
    all["constants"].push_back(describe(bundle, constant));
  print_json(all);
}

} // namespace specfold::tools
