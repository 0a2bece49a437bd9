#include "bindings.hpp"

#include <fmt/format.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

namespace specfold::python {
namespace {

using Keys = std::vector<ConstantKey>;

Checks to_checks(std::string_view word) {
  if (word == "none") return Checks::none;
  if (word == "bounds") return Checks::bounds;
  if (word == "races") return Checks::races;
  if (word == "all") return Checks::all;
  throw Error(errc::invalid,
              fmt::format("checks must be 'none', 'bounds', 'races' or 'all', not '{}'", word));
}

template <class Items, class Convert> nb::tuple tuple_of(const Items& items, Convert convert) {
  nb::list converted;
  for (const auto& item : items) converted.append(convert(item));
  return nb::tuple(converted);
}

nb::tuple names_of(const std::vector<std::string>& names) {
  return tuple_of(names, [](std::string_view name) { return to_python(name); });
}

nb::object size_or_none(const std::optional<std::array<std::uint32_t, 3>>& size) {
  return size ? nb::object(nb::tuple(nb::cast(*size))) : nb::none();
}

nb::object describe(const Parameter& parameter) {
  const auto element =
      parameter.element ? std::optional(to_string(*parameter.element)) : std::nullopt;
  const Qualifiers& qualifiers = parameter.qualifiers;
  std::vector<std::string> words;
  if (qualifiers.is_const) words.emplace_back("const");
  if (qualifiers.is_restrict) words.emplace_back("restrict");
  if (qualifiers.is_volatile) words.emplace_back("volatile");
  return record("Parameter")(to_python(parameter.name), to_string(parameter.kind),
                             to_python(parameter.layout), element, parameter.written,
                             to_python(parameter.type_name), to_string(qualifiers.address),
                             to_string(qualifiers.access), names_of(words));
}

nb::object describe_constant(const ConstantInfo& constant) {
  return record("ConstantInfo")(to_python(constant.name), to_python(constant.raw_name),
                                to_python(constant.layout), nb::tuple(nb::cast(constant.ids)),
                                to_python(constant.default_value), names_of(constant.kernels));
}

/// The SpecId of a composite's leaf stands for that leaf alone.
Layout layout_for(const ConstantInfo& constant, const ConstantKey& key) {
  const auto* id = std::get_if<std::int64_t>(&key);
  if (id == nullptr || constant.ids.size() == 1) return constant.layout;
  const auto leaf = std::ranges::find(constant.ids, *id) - constant.ids.begin();
  const ScalarType type = constant.layout.leaves.at(leaf).type;
  const auto size = static_cast<std::uint32_t>(size_of(type));
  return {std::string(to_string(type)), size, size, {{type, 0}}};
}

Variants to_variants(std::string_view word) {
  if (word == "automatic") return Variants::automatic;
  if (word == "off") return Variants::off;
  if (word == "each") return Variants::each;
  throw Error(errc::invalid,
              fmt::format("variants must be 'automatic', 'off' or 'each', not '{}'", word));
}

/// What `InputBundle` and `ExecutableBundle` have in common.
template <class Bundle> nb::class_<Bundle> bind_common(nb::module_& module, const char* name) {
  nb::class_<Bundle> type(module, name);
  type.def("kernel_names",
           [](const Bundle& self) {
             return tuple_of(self.kernels(), [](const KernelInfo& kernel) {
               return nb::make_tuple(to_python(kernel.name), to_python(kernel.raw_name));
             });
           })
      .def("log",
           [](const Bundle& self) { return to_python(without_gil([&] { return self.log(); })); })
      .def("has_kernel", &Bundle::has_kernel)
      .def("has_constant", &Bundle::has_specialization_constant)
      .def("get_constant",
           [](const Bundle& self, const ConstantKey& key) {
             return to_python(self.get_specialization_constant(key));
           })
      .def("native_constants", &Bundle::native_specialization_constant)
      .def_static("join", [](const std::vector<Bundle>& bundles) { return join(bundles); });
  return type;
}

void bind_input_bundle(nb::module_& module) {
  bind_common<InputBundle>(module, "InputBundle")
      .def("copy", [](const InputBundle& self) { return self; })
      .def("kernel", [](const InputBundle& self,
                        std::string_view name) { return to_python(self.kernel(name)); })
      .def("constants",
           [](const InputBundle& self) { return tuple_of(self.constants(), describe_constant); })
      .def("constant", [](const InputBundle& self,
                          const ConstantKey& key) { return describe_constant(self.constant(key)); })
      .def("layout",
           [](const InputBundle& self, const ConstantKey& key) {
             return to_python(layout_for(self.constant(key), key));
           })
      .def(
          "set_constant",
          [](InputBundle& self, const ConstantKey& key, nb::handle object) {
            const ConstantInfo& constant = self.constant(key);
            self.set_specialization_constant(
                key, to_constant(object, constant, layout_for(constant, key)));
          },
          "key"_a, "value"_a.none())
      .def("build",
           [](const InputBundle& self, const Device& device, unsigned vector_width,
              const Keys& fold, bool check, std::string_view variants, std::string_view checks) {
             const BuildOptions options{.vector_width = vector_width,
                                        .folded_parameters = fold,
                                        .check = check,
                                        .variants = to_variants(variants),
                                        .checks = to_checks(checks)};
             const auto build = [&] { return self.build(device, options); };
             return check || options.checks != Checks::none ? without_gil(build) : build();
           });

  const auto released = nb::call_guard<WithoutGil>();
  module.def(
      "load_file",
      [](const std::filesystem::path& path, const std::vector<std::string>& options,
         const std::map<std::string, std::string>& headers,
         bool linkable) { return load(path, {options, headers, linkable}); },
      released);
  module.def(
      "compile_source",
      [](std::string_view source, const std::vector<std::string>& options,
         const std::map<std::string, std::string>& headers) {
        return compile_source(source, {options, headers});
      },
      released);
  module.def(
      "link", [](const std::vector<InputBundle>& bundles) { return link(bundles); }, released);
  module.def("load_binary", [](const nb::bytes& binary) {
    return without_gil([bytes = bytes_of(binary)] { return load(bytes); });
  });
  module.def(
      "load_source",
      [](std::string_view source, const std::vector<std::string>& options,
         const std::map<std::string, std::string>& headers) {
        auto bundle =
            create_kernel_bundle_from_source(source_language::opencl, source, {options, headers});
        bundle.kernels(); // Compiles it now.
        return bundle;
      },
      released);
}

void bind_kernel(nb::module_& module) {
  nb::class_<Kernel>(module, "Kernel", "A kernel with its constants frozen, for one device.")
      .def_prop_ro("name", [](const Kernel& self) { return to_python(self.info().name); })
      .def_prop_ro("info", [](const Kernel& self) { return to_python(self.info()); })
      .def_prop_ro("device", [](const Kernel& self) { return self.device(); })
      .def_prop_ro("report",
                   [](const Kernel& self) {
                     const KernelReport report = without_gil([&] { return self.report(); });
                     return record("KernelReport")(
                         report.vector_width, to_python(report.fallback_reason),
                         report.sub_group_size, report.max_group_size, report.local_memory_bytes,
                         report.private_memory_bytes, to_python(report.variant));
                   })
      .def_prop_ro("limits",
                   [](const Kernel& self) {
                     const KernelLimits limits = without_gil([&] { return self.limits(); });
                     return record("KernelLimits")(
                         limits.max_group_size, limits.preferred_group_multiple,
                         limits.local_memory_bytes, limits.private_memory_bytes,
                         size_or_none(limits.required_group_size), limits.required_sub_group_size);
                   })
      .def("__repr__", [](nb::handle self) {
        return nb::str("<specfold.Kernel {0.name} on {0.device.id}>").format(self);
      });
}

template <auto Transform> nb::tuple spirv_modules(const InputBundle& bundle) {
  return tuple_of(without_gil([&] { return Transform(bundle); }), [](const SpirvModule& module) {
    return record("SpirvModule")(names_of(module.kernels), to_python(module.binary));
  });
}

void bind_toolchain(nb::module_& module) {
  module.def("to_spirv", spirv_modules<to_spirv>);
  module.def("specialize", spirv_modules<specialize>);
  module.def("split", spirv_modules<split>);
  module.def("split_as_released", spirv_modules<split_as_released>);
  module.def("source_digest", [](const InputBundle& bundle, std::string_view kernel) {
    return without_gil([&] { return source_digest(bundle, kernel); });
  });
  module.def("serialize", [](const InputBundle& bundle) {
    return to_python(without_gil([&] { return serialize(bundle); }));
  });
  module.def("deserialize", [](const nb::bytes& saved) {
    return without_gil([bytes = bytes_of(saved)] { return deserialize(bytes); });
  });
  module.def(
      "disassemble", [](const nb::bytes& spirv) { return to_python(disassemble(bytes_of(spirv))); },
      "spirv"_a, "A SPIR-V module as text.");
  module.def(
      "compile",
      [](const InputBundle& bundle, std::string_view kernel, const std::string& target, bool llvm,
         nb::handle local_size, unsigned vector_width, std::string_view checks) {
        const CompileOptions options{target,
                                     llvm ? Emit::llvm : Emit::assembly,
                                     to_range(local_size, "local_size"),
                                     {.vector_width = vector_width, .checks = to_checks(checks)}};
        return to_python(without_gil([&] { return compile(bundle, kernel, options); }));
      },
      "bundle"_a, "kernel"_a, "target"_a, "llvm"_a, "local_size"_a.none(), "vector_width"_a,
      "checks"_a);
}

} // namespace

nb::object to_python(const Layout& layout) {
  const nb::object leaf_type = record("Leaf");
  const nb::tuple leaves = tuple_of(layout.leaves, [&](const Leaf& leaf) {
    return leaf_type(to_string(leaf.type), leaf.offset);
  });
  return record("Layout")(to_python(layout.spelling), layout.size, layout.alignment, leaves);
}

nb::object to_python(const KernelInfo& kernel) {
  return record("KernelInfo")(
      to_python(kernel.name), to_python(kernel.raw_name), tuple_of(kernel.parameters, describe),
      size_or_none(kernel.required_group_size), kernel.required_sub_group_size);
}

void bind_bundle(nb::module_& module) {
  bind_kernel(module);
  bind_common<ExecutableBundle>(module, "ExecutableBundle")
      .def("device", [](const ExecutableBundle& self) { return self.device(); })
      .def("get_kernel", &ExecutableBundle::get_kernel);
  bind_input_bundle(module);
  bind_toolchain(module);
  module.def(
      "cache_statistics",
      [] {
        const CacheStatistics counts = without_gil(cache_statistics);
        return record("CacheStatistics")(
            counts.memory_hits, counts.disk_hits, counts.misses,
            std::chrono::duration<double>(counts.compile_time).count());
      },
      "Counts of kernels found and compiled since the process began.");
  module.def(
      "disk_cache_info",
      [] {
        const DiskCacheInfo info = without_gil(disk_cache_info);
        return record("DiskCacheInfo")(info.folder.empty() ? nb::none() : nb::cast(info.folder),
                                       info.entries, info.bytes, info.max_bytes);
      },
      "Where the disk cache is, and how much it holds.");
  module.def("clear_disk_cache", clear_disk_cache, nb::call_guard<WithoutGil>(),
             "Empties the disk cache. Safe while other processes use it.");
}

} // namespace specfold::python
