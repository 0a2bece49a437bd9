#include "frontend/sycl/demands.hpp"

#include "spirv/demands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace specfold::frontend {
namespace {

constexpr std::string_view device_globals_set = "SYCL/device globals";

/// Apart from those of the constants and of device globals, these repeat what the module says, or
/// tell a SYCL runtime how to make the arguments that our caller gives.
constexpr auto known_sets = std::to_array<std::string_view>(
    {"SYCL/specialization constants", "SYCL/specialization constants default values",
     device_globals_set, requirements_set, miscellany_set, "SYCL/assert used",
     "SYCL/devicelib metadata", "SYCL/devicelib req mask", "SYCL/exported symbols",
     "SYCL/implicit local arg", "SYCL/imported symbols", "SYCL/kernel names",
     "SYCL/kernel param opt", "SYCL/program metadata", "SYCL/registered kernels"});

constexpr auto known_miscellany = std::to_array<std::string_view>(
    {defaults_key, "optLevel", "sycl-grf-size", "sycl-register-alloc-mode", "isLargeGRF"});

std::string unmet_property(const Properties& properties) {
  for (const PropertySet& set : properties.sets)
    if (!set.properties.empty() && std::ranges::count(known_sets, set.name) == 0)
      return fmt::format("the property set '{}'", set.name);
  for (const Property& property : properties.find(miscellany_set))
    if (std::ranges::count(known_miscellany, property.key) == 0)
      return fmt::format("the property '{}'", property.key);
  return {};
}

/// Its value is two 32-bit numbers: the size, and this.
bool lives_in_image(const Property& device_global) {
  const auto* fields = std::get_if<BitArray>(&device_global.value);
  return fields != nullptr && fields->bytes.size() > 4 && fields->bytes[4] != std::byte{0};
}

} // namespace

std::vector<llvm_to_spirv::Refusal> refuse_unmet_properties(const spirv::Module& module,
                                                            const Properties& properties) {
  const std::string demand = unmet_property(properties);
  if (demand.empty()) return {};
  std::vector<llvm_to_spirv::Refusal> refused;
  for (const spirv::EntryPoint& kernel : module.entry_points())
    refused.push_back({std::string(kernel.name),
                       fmt::format("it uses {}, which specfold does not support", demand)});
  return refused;
}

std::vector<llvm_to_spirv::Refusal> refuse_device_globals(const spirv::Module& module,
                                                          const Properties& properties) {
  const std::span<const Property> globals = properties.find(device_globals_set);
  if (std::ranges::all_of(globals, lives_in_image)) return {};
  std::set<std::string_view> in_image;
  for (const Property& global : globals)
    if (lives_in_image(global)) in_image.insert(global.key);
  const auto is_suspect = [&](const spirv::Instruction* global) {
    return global->opcode == spv::Op::OpVariable &&
           global->operand(0) == static_cast<spirv::Word>(spv::StorageClass::CrossWorkgroup) &&
           !module.find_decoration(global->result, spv::Decoration::Constant) &&
           !in_image.contains(spirv::host_name(module, global->result));
  };

  std::vector<llvm_to_spirv::Refusal> refused;
  for (const spirv::EntryPoint& kernel : module.entry_points())
    if (std::ranges::any_of(spirv::find_reach(module, kernel).globals, is_suspect))
      refused.push_back({std::string(kernel.name),
                         "it uses a device_global without device_image_scope, which only a SYCL "
                         "runtime can allocate"});
  return refused;
}

} // namespace specfold::frontend
