// Bundles, their constants and their kernels.

#include "api/c/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::capi;

namespace {

SourceOptions to_source_options(const char* const* options) {
  SourceOptions result;
  for (; options != nullptr && *options != nullptr; ++options)
    result.build_options.emplace_back(*options);
  return result;
}

void read_constant(const InputBundle& bundle, const ConstantKey& key, std::span<std::byte> to) {
  const Bytes value = bundle.get_specialization_constant(key);
  if (value.size() != to.size())
    fail(errc::invalid, "the constant has {} bytes, not {}", value.size(), to.size());
  std::ranges::copy(value, to.begin());
}

} // namespace

specfold_status specfold_load_file(const char* path, const char* const* options,
                                   specfold_input_bundle** out_bundle) {
  return give(out_bundle,
              [&] { return load(need_text(path, "path"), to_source_options(options)); });
}

specfold_status specfold_load_binary(const void* data, size_t bytes,
                                     specfold_input_bundle** out_bundle) {
  return give(out_bundle, [&] { return load(need_bytes(data, bytes, "data")); });
}

specfold_status specfold_load_source(const char* text, const char* const* options,
                                     specfold_input_bundle** out_bundle) {
  return give(out_bundle, [&] {
    InputBundle bundle = create_kernel_bundle_from_source(
        source_language::opencl, need_text(text, "text"), to_source_options(options));
    bundle.kernels(); // Compiles the source now, so that later queries cannot fail.
    return bundle;
  });
}

specfold_status specfold_compile_source(const char* text, const char* const* options,
                                        specfold_input_bundle** out_bundle) {
  return give(out_bundle,
              [&] { return compile_source(need_text(text, "text"), to_source_options(options)); });
}

specfold_status specfold_link(specfold_input_bundle* const* bundles, size_t count,
                              specfold_input_bundle** out_bundle) {
  return give(out_bundle, [&] {
    std::vector<InputBundle> inputs;
    inputs.reserve(count);
    for (size_t index = 0; index < count; ++index)
      inputs.push_back(need((&need(bundles, "bundles"))[index], "a bundle"));
    return link(inputs);
  });
}

specfold_status specfold_input_bundle_log(const specfold_input_bundle* bundle,
                                          const char** out_log) {
  return guarded([&] { need(out_log, "out_log") = need(bundle, "bundle").log().c_str(); });
}

specfold_status specfold_input_bundle_copy(const specfold_input_bundle* bundle,
                                           specfold_input_bundle** out_copy) {
  return give(out_copy, [&] { return need(bundle, "bundle"); });
}

void specfold_input_bundle_release(specfold_input_bundle* bundle) { delete bundle; }

size_t specfold_kernel_count(const specfold_input_bundle* bundle) {
  size_t count = 0;
  guarded([&] { count = need(bundle, "bundle").kernels().size(); });
  return count;
}

size_t specfold_constant_count(const specfold_input_bundle* bundle) {
  size_t count = 0;
  guarded([&] { count = need(bundle, "bundle").constants().size(); });
  return count;
}

specfold_status specfold_kernel_at(const specfold_input_bundle* bundle, size_t index,
                                   specfold_kernel_info* out_info) {
  return guarded([&] {
    const KernelInfo& kernel = need_entry(need(bundle, "bundle").kernels(), index);
    need(out_info, "out_info") = {kernel.name.c_str(), kernel.raw_name.c_str(),
                                  kernel.parameters.size()};
  });
}

specfold_status specfold_parameter_at(const specfold_input_bundle* bundle, size_t kernel,
                                      size_t index, specfold_parameter_info* out_info) {
  return guarded([&] {
    const Parameter& parameter =
        need_entry(need_entry(need(bundle, "bundle").kernels(), kernel).parameters, index);
    const Qualifiers& qualifiers = parameter.qualifiers;
    need(out_info, "out_info") = {
        .name = parameter.name.c_str(),
        .type_name = parameter.type_name.c_str(),
        .type = parameter.layout.spelling.c_str(),
        .size = parameter.layout.size,
        .address_qualifier = to_string(qualifiers.address).data(), // NOLINT: a literal.
        .access_qualifier = to_string(qualifiers.access).data(),   // NOLINT: a literal.
        .is_const = qualifiers.is_const,
        .is_restrict = qualifiers.is_restrict,
        .is_volatile = qualifiers.is_volatile,
    };
  });
}

specfold_status specfold_constant_at(const specfold_input_bundle* bundle, size_t index,
                                     specfold_constant_info* out_info) {
  return guarded([&] {
    const ConstantInfo& constant = need_entry(need(bundle, "bundle").constants(), index);
    need(out_info, "out_info") = {
        .name = constant.name.c_str(),
        .raw_name = constant.raw_name.c_str(),
        .type = constant.layout.spelling.c_str(),
        .size = constant.layout.size,
        .default_value = constant.default_value.data(),
        .ids = constant.ids.data(),
        .id_count = constant.ids.size(),
    };
  });
}

specfold_status specfold_set_constant(specfold_input_bundle* bundle, const char* name,
                                      specfold_value value) {
  return guarded([&] {
    need(bundle, "bundle").set_specialization_constant(need_text(name, "name"), to_value(value));
  });
}

specfold_status specfold_set_constant_by_id(specfold_input_bundle* bundle, uint32_t id,
                                            specfold_value value) {
  return guarded([&] { need(bundle, "bundle").set_specialization_constant(id, to_value(value)); });
}

specfold_status specfold_get_constant(const specfold_input_bundle* bundle, const char* name,
                                      void* to, size_t bytes) {
  return guarded([&] {
    read_constant(need(bundle, "bundle"), need_text(name, "name"), need_bytes(to, bytes, "to"));
  });
}

specfold_status specfold_get_constant_by_id(const specfold_input_bundle* bundle, uint32_t id,
                                            void* to, size_t bytes) {
  return guarded([&] { read_constant(need(bundle, "bundle"), id, need_bytes(to, bytes, "to")); });
}

specfold_status specfold_build(const specfold_input_bundle* bundle, const specfold_device* device,
                               specfold_executable_bundle** out_bundle) {
  return give(out_bundle, [&] { return need(bundle, "bundle").build(need(device, "device")); });
}

specfold_status specfold_build_checked(const specfold_input_bundle* bundle,
                                       const specfold_device* device,
                                       specfold_executable_bundle** out_bundle) {
  return give(out_bundle, [&] {
    return need(bundle, "bundle").build(need(device, "device"), {.check = true});
  });
}

specfold_status specfold_build_with_checks(const specfold_input_bundle* bundle,
                                           const specfold_device* device, specfold_checks checks,
                                           specfold_executable_bundle** out_bundle) {
  return give(out_bundle, [&] {
    return need(bundle, "bundle")
        .build(need(device, "device"), {.checks = static_cast<Checks>(checks)});
  });
}

specfold_status specfold_executable_bundle_log(const specfold_executable_bundle* bundle,
                                               const char** out_log) {
  return guarded([&] { need(out_log, "out_log") = need(bundle, "bundle").log().c_str(); });
}

void specfold_executable_bundle_release(specfold_executable_bundle* bundle) { delete bundle; }

specfold_status specfold_get_kernel(const specfold_executable_bundle* bundle, const char* name,
                                    specfold_kernel** out_kernel) {
  return give(out_kernel,
              [&] { return need(bundle, "bundle").get_kernel(need_text(name, "name")); });
}

specfold_status specfold_kernel_get_limits(const specfold_kernel* kernel,
                                           specfold_kernel_limits* out_limits) {
  return guarded([&] {
    const KernelLimits limits = need(kernel, "kernel").limits();
    const auto group = limits.required_group_size.value_or(std::array<std::uint32_t, 3>{});
    need(out_limits, "out_limits") = {
        .max_group_size = limits.max_group_size,
        .preferred_group_multiple = limits.preferred_group_multiple,
        .local_memory_bytes = limits.local_memory_bytes,
        .private_memory_bytes = limits.private_memory_bytes,
        .required_group_size = {group[0], group[1], group[2]},
        .required_sub_group_size = limits.required_sub_group_size.value_or(0),
    };
  });
}

void specfold_kernel_release(specfold_kernel* kernel) { delete kernel; }
