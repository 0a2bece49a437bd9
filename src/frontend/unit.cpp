#include "frontend/unit.hpp"

#include "frontend/names.hpp"
#include "spirv/declarations.hpp"
#include "spirv/reflect.hpp"
#include "spirv/transform.hpp"
#include "support/files.hpp"

#include <fmt/core.h>

namespace specfold::frontend {
namespace {

/// Clang calls every unnamed result of a call "call", "call3" or "call.i".
bool is_temporary(std::string_view name) {
  return name.starts_with("call") && name.find_first_not_of("0123456789.i", 4) == name.npos;
}

void name_by_source(ConstantInfo& constant) {
  if (is_temporary(constant.raw_name)) constant.name = constant.raw_name = "";
  if (!constant.raw_name.empty()) constant.name = source_name(constant.raw_name);
  for (const std::string_view keyword : {"struct.", "class."})
    if (constant.raw_name.empty() && constant.name.starts_with(keyword))
      constant.name.erase(0, keyword.size());
}

/// A composite can only be set whole by name. One that the module does not name goes by its type,
/// and where that does not single it out, by its first SpecId too.
void name_composites(std::vector<ConstantInfo>& constants) {
  std::map<std::string, std::size_t> uses;
  for (const ConstantInfo& constant : constants) ++uses[constant.name];
  for (ConstantInfo& constant : constants) {
    if (constant.ids.size() == 1 || !constant.raw_name.empty()) continue;
    if (constant.name.empty() || uses[constant.name] > 1)
      constant.name = fmt::format("{}@{}", constant.name.empty() ? "composite" : constant.name,
                                  constant.ids.front());
  }
}

} // namespace

const spirv::Module& Unit::code() const {
  if (refusal) throw Error(*refusal);
  return module;
}

std::span<const std::byte> Unit::identity() const noexcept {
  return refusal ? as_bytes(refusal->what()) : std::as_bytes(module.words());
}

Unit make_unit(spirv::Module module) {
  module = spirv::name_constants(module);
  Unit unit{module, spirv::reflect_kernels(module), spirv::reflect_constants(module)};
  spirv::add_declarations(module, unit.kernels);
  for (KernelInfo& kernel : unit.kernels) kernel.name = source_name(kernel.raw_name);
  for (ConstantInfo& constant : unit.constants) name_by_source(constant);
  name_composites(unit.constants);
  return unit;
}

} // namespace specfold::frontend
