#include "commands.hpp"
#include "output.hpp"
#include "support/fail.hpp"
#include "values.hpp"

#include <charconv>

namespace specfold::tools {
namespace {

ConstantKey parse_key(std::string_view text) {
  std::int64_t id = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), id);
  if (error == std::errc{} && end == text.end()) return id;
  return std::string(text);
}

std::pair<ConstantKey, Value> parse_setting(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  if (equals == 0 || equals == text.npos)
    throw UsageError(fmt::format("--set takes NAME=VALUE, not '{}'", text));
  return {parse_key(text.substr(0, equals)), parse_value(text.substr(equals + 1))};
}

} // namespace

InputBundle Input::load() const {
  std::vector<std::pair<ConstantKey, Value>> values;
  values.reserve(settings.size());
  for (const std::string& setting : settings) values.push_back(parse_setting(setting));
  SourceOptions options{compiler_options};
  for (const std::string& macro : macros) options.build_options.push_back("-D" + macro);
  for (const std::string& folder : include_folders)
    options.build_options.push_back(fmt::format("-I\"{}\"", folder));

  InputBundle bundle = specfold::load(std::filesystem::path(path), options);
  fmt::print(stderr, "{}", bundle.log());
  for (const auto& [key, value] : values) bundle.set_specialization_constant(key, value);
  return bundle;
}

std::string choose_kernel(const InputBundle& bundle, const std::string& name) {
  if (!name.empty()) return name;
  const std::vector<KernelInfo>& kernels = bundle.kernels();
  if (kernels.empty()) fail(errc::invalid, "the module has no kernel");
  if (kernels.size() == 1) return kernels.front().raw_name;
  std::string names;
  for (const KernelInfo& kernel : kernels) names += "\n  " + printable(kernel.name);
  throw UsageError("choose one of the module's kernels with --kernel:" + names);
}

} // namespace specfold::tools
