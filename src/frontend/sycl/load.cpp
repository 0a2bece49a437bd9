#include "frontend/sycl/load.hpp"

#include "frontend/ir/load.hpp"
#include "frontend/ir/program.hpp"
#include "frontend/sycl/demands.hpp"
#include "frontend/sycl/described_unit.hpp"
#include "frontend/sycl/input.hpp"
#include "frontend/sycl/lower_constants.hpp"
#include "frontend/sycl/table.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <algorithm>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool is_llvm_ir(std::span<const std::byte> contents, const fs::path& path) {
  const std::string extension = lower_case_extension(path);
  return is_bitcode(contents) || extension == ".ll" || extension == ".bc";
}

Properties read_properties(const fs::path& path) {
  return parse_properties(as_text(read_file(path)), path.string());
}

std::vector<Unit> with_refused(Unit unit, const llvm_to_spirv::Emitted& emitted) {
  std::vector<Unit> units;
  units.push_back(std::move(unit));
  for (const llvm_to_spirv::Refusal& refusal : emitted.refused)
    units.push_back(refused_unit(refusal));
  return units;
}

std::vector<Unit> load_units(std::span<const std::byte> contents, const fs::path& path,
                             const std::optional<Properties>& properties, bool linkable) {
  if (is_llvm_ir(contents, path))
    return load_ir(contents, path.string(), properties ? &*properties : nullptr, linkable);
  llvm_to_spirv::Emitted image;
  try {
    image.module = spirv::Module::parse(contents);
    if (!properties) return {make_unit(image.module)};
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
  refuse_kernels(image, refuse_unmet_properties(image.module, *properties));
  refuse_kernels(image, refuse_device_globals(image.module, *properties));
  return with_refused(make_unit(image.module, read_constants(*properties), properties->file),
                      image);
}

/// A table has its paths as the tool was given them: absolute, or from the folder where it ran.
/// They are looked for from the table first, so that a folder can be copied or moved.
fs::path find_listed(const fs::path& table, const fs::path& listed) {
  const fs::path folder = table.parent_path();
  if (listed.is_relative() && is_there(folder / listed)) return folder / listed;
  const fs::path beside = folder / listed.filename();
  return is_there(beside) ? beside : listed;
}

bool has_defaults_built_in(const Properties& properties) {
  return std::ranges::any_of(properties.find(miscellany_set),
                             [](const auto& property) { return property.key == defaults_key; });
}

std::vector<Unit> load_row(const TableRow& row, const fs::path& table, bool linkable) {
  std::optional<Properties> properties;
  if (!row.properties.empty()) properties = read_properties(find_listed(table, row.properties));
  if (properties && has_defaults_built_in(*properties)) return {};
  const fs::path code = find_listed(table, row.code);
  return load_units(read_file(code), code, properties, linkable);
}

} // namespace

std::vector<Unit> load_ir(std::span<const std::byte> bytes, std::string_view name,
                          const Properties* properties, bool linkable) {
  llvm_to_spirv::Emitted emitted;
  std::vector<DescribedConstant> constants;
  bool was_lowered = true;
  // One module serves all: the runtime takes each kernel's part, with its own constants alone.
  with_sycl_module(bytes, name, [&](llvm::Module& module) {
    skip_emulated_padding(module);
    if (lowered_constants(module).empty() && lower_constants(module, Lowering::native))
      was_lowered = false;
    constants = lowered_constants(module);
    emitted = emit_program(module, hide_private_functions(module, linkable));
  });
  if (properties) refuse_kernels(emitted, refuse_unmet_properties(emitted.module, *properties));
  const bool is_described = properties != nullptr && was_lowered;
  if (is_described) constants = read_constants(*properties);
  return with_refused(make_unit(emitted.module, constants, is_described ? properties->file : name,
                                is_described && emitted.refused.empty()),
                      emitted);
}

std::vector<Unit> load_code(std::span<const std::byte> contents, const fs::path& path,
                            bool linkable) {
  const fs::path beside = fs::path(path).replace_extension(".prop");
  const bool is_described = !is_llvm_ir(contents, path) && beside != path && is_there(beside);
  return load_units(contents, path,
                    is_described ? std::optional(read_properties(beside)) : std::nullopt, linkable);
}

std::vector<Unit> load_table(std::string_view text, const fs::path& path, bool linkable) {
  std::vector<Unit> units;
  for (const TableRow& row : parse_table(text, path.string()).rows) {
    try {
      std::ranges::move(load_row(row, path, linkable), std::back_inserter(units));
    } catch (const Error& error) {
      fail(error.code(), "{}:{}: {}", path.string(), row.line, error.what());
    }
  }
  return units;
}

} // namespace specfold::frontend
