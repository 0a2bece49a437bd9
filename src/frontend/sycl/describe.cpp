#include "frontend/sycl/describe.hpp"

#include "frontend/sycl/descriptors.hpp"
#include "frontend/sycl/lower_constants.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Instructions.h>

#include <set>

namespace specfold::frontend {
namespace {

template <class Integer, class Range> BitArray array_of(const Range& integers) {
  const std::vector<Integer> converted(integers.begin(), integers.end());
  return BitArray::of(std::span(converted));
}

BitArray text_array(llvm::StringRef text) { return BitArray::of(std::span(text)); }

std::uint32_t attribute_number(const llvm::Attribute& attribute) {
  std::uint32_t number = 0;
  if (attribute.getValueAsString().getAsInteger(10, number))
    fail(errc::invalid, "expected a number in the attribute {}", attribute.getAsString());
  return number;
}

/// Empty unless all the entry points agree: a requirement of one must not bar its neighbours.
std::vector<std::int64_t> common_integers(const Part& part, llvm::StringRef kind) {
  std::set<std::vector<std::int64_t>> values;
  for (const llvm::Function* entry : part.entry_points)
    values.insert(llvm_to_spirv::integers_of(entry->getMetadata(kind)));
  return values.size() == 1 ? *values.begin() : std::vector<std::int64_t>();
}

void add_requirements(const Part& part, const PostLinkOptions& options, Properties& properties) {
  const auto in_any_function = [&](llvm::StringRef kind) {
    std::set<std::int64_t> aspects;
    for (const llvm::Function& function : *part.module)
      for (const std::int64_t aspect : llvm_to_spirv::integers_of(function.getMetadata(kind)))
        if (aspect >= 0) aspects.insert(aspect); // The others are the compiler's own.
    return aspects;
  };
  constexpr std::string_view set = requirements_set;
  properties.add(set, "aspects", array_of<std::uint32_t>(in_any_function("sycl_used_aspects")));
  if (const auto targets = in_any_function("sycl_fixed_targets"); !targets.empty())
    properties.add(set, "fixed_target", array_of<std::uint32_t>(targets));
  if (const auto size = common_integers(part, "intel_reqd_sub_group_size"); !size.empty())
    properties.add(set, "reqd_sub_group_size", static_cast<std::uint32_t>(size[0]));
  if (const auto size = common_integers(part, "reqd_work_group_size");
      !size.empty() && options.split != PostLinkOptions::Split::none)
    properties.add(set, "reqd_work_group_size_uint64_t", array_of<std::uint64_t>(size));
  if (const auto rank = common_integers(part, "work_group_num_dim"); !rank.empty())
    properties.add(set, "work_group_num_dim", static_cast<std::uint32_t>(rank[0]));
}

void add_removed_parameters(const Part& part, Properties& properties) {
  for (const llvm::Function* entry : part.entry_points) {
    const std::vector<std::int64_t> removed =
        llvm_to_spirv::integers_of(entry->getMetadata("sycl_kernel_omit_args"));
    if (removed.empty()) continue;
    BitArray mask{Bytes(divide_rounding_up(removed.size(), 8)), removed.size()};
    for (std::size_t i = 0; i < removed.size(); ++i)
      if (removed[i] != 0) mask.bytes[i / 8] |= std::byte{1} << (i % 8);
    properties.add("SYCL/kernel param opt", entry->getName().str(), std::move(mask));
  }
}

void add_symbols(const Part& part, const PostLinkOptions& options, Properties& properties) {
  for (const llvm::Function* entry : part.entry_points)
    if (options.exported_symbols && !llvm_to_spirv::is_kernel(*entry) &&
        !entry->hasFnAttribute("indirectly-callable"))
      properties.add("SYCL/exported symbols", entry->getName().str(), 1U);
  for (const llvm::Function* entry : part.entry_points)
    if (options.kernel_names && llvm_to_spirv::is_kernel(*entry))
      properties.add("SYCL/kernel names", entry->getName().str(), 1U);
  if (!options.imported_symbols || !options.image_dependencies) return;
  for (const llvm::Function& function : *part.module)
    if (is_undefined_user_function(function))
      properties.add("SYCL/imported symbols", function.getName().str(), 1U);
}

std::string unique_id(const llvm::GlobalVariable& variable) {
  return variable.getAttribute("sycl-unique-id").getValueAsString().str();
}

void add_program_metadata(const Part& part, Properties& properties) {
  constexpr std::string_view set = "SYCL/program metadata";
  for (const llvm::Function* entry : part.entry_points)
    for (llvm::StringRef kind :
         {"reqd_work_group_size", "intel_reqd_sub_group_size", "work_group_num_dim",
          "max_work_group_size", "max_linear_work_group_size"}) {
      const std::vector<std::int64_t> integers =
          llvm_to_spirv::integers_of(entry->getMetadata(kind));
      if (integers.empty()) continue;
      const bool is_number = kind.consume_front("intel_") || kind == "work_group_num_dim";
      const std::string key = (entry->getName() + "@" + kind).str();
      if (is_number)
        properties.add(set, key, static_cast<std::uint32_t>(integers[0]));
      else
        properties.add(set, key,
                       kind.contains("linear") ? array_of<std::uint64_t>(integers)
                                               : array_of<std::uint32_t>(integers));
    }
  for (const llvm::GlobalVariable& variable : part.module->globals())
    if (llvm_to_spirv::is_device_global(variable))
      properties.add(set, unique_id(variable) + "@global_id_mapping",
                     text_array(variable.getName()));
}

void add_miscellany(const Part& part, bool has_defaults, Properties& properties) {
  for (const auto [attribute, key] :
       {std::pair{"sycl-grf-size", "sycl-grf-size"}, std::pair{"sycl-optlevel", "optLevel"}})
    for (const llvm::Function* entry : part.entry_points)
      if (entry->hasFnAttribute(attribute)) {
        properties.add(miscellany_set, key, attribute_number(entry->getFnAttribute(attribute)));
        break;
      }
  if (has_defaults) properties.add(miscellany_set, std::string(defaults_key), 1U);
}

void add_implicit_local_arguments(const Part& part, Properties& properties) {
  for (const llvm::Function* entry : part.entry_points) {
    if (!llvm_to_spirv::is_kernel(*entry) || !entry->hasFnAttribute("sycl-work-group-static"))
      continue;
    std::uint32_t position = -1;
    for (unsigned i = 0; i < entry->arg_size(); ++i)
      if (entry->getAttributes().hasParamAttr(i, "sycl-implicit-local-arg")) position = i;
    properties.add("SYCL/implicit local arg", entry->getName().str(), position);
  }
}

void add_asserting_kernels(const Part& part, Properties& properties) {
  const llvm::Function* report = part.module->getFunction("__devicelib_assert_fail");
  if (report == nullptr) return;
  llvm::SmallSetVector<const llvm::Function*, 8> callers;
  callers.insert(report);
  for (std::size_t next = 0; next < callers.size(); ++next)
    for (const llvm::User* user : callers[next]->users())
      if (const auto* call = llvm::dyn_cast<llvm::CallInst>(user))
        callers.insert(call->getFunction());
  for (const llvm::Function* entry : part.entry_points)
    if (llvm_to_spirv::is_kernel(*entry) && callers.contains(entry))
      properties.add("SYCL/assert used", entry->getName().str(), 1U);
}

void add_device_globals(const Part& part, Properties& properties) {
  for (const llvm::GlobalVariable& variable : part.module->globals()) {
    if (!llvm_to_spirv::is_device_global(variable)) continue;
    const std::array<std::uint32_t, 2> fields{
        attribute_number(variable.getAttribute("sycl-device-global-size")),
        llvm_to_spirv::has_image_scope(variable)};
    properties.add("SYCL/device globals", unique_id(variable), array_of<std::uint32_t>(fields));
  }
}

} // namespace

bool is_undefined_user_function(const llvm::Function& function) {
  return function.isDeclaration() && !function.isIntrinsic() &&
         !llvm_to_spirv::MangledName(function.getName()).name.starts_with("__");
}

Properties describe(const Part& part, const PostLinkOptions& options, bool has_defaults) {
  Properties properties;
  // The device library is linked in, so the runtime has none of it to add.
  properties.add("SYCL/devicelib req mask", "DeviceLibReqMask", 0U);
  add_requirements(part, options, properties);
  write_constants(lowered_constants(*part.module), properties);
  if (options.parameter_info) add_removed_parameters(part, properties);
  add_symbols(part, options, properties);
  if (options.program_metadata) add_program_metadata(part, properties);
  add_miscellany(part, has_defaults, properties);
  add_asserting_kernels(part, properties);
  add_implicit_local_arguments(part, properties);
  if (options.device_globals) add_device_globals(part, properties);
  return properties;
}

} // namespace specfold::frontend
