#include "bindings.hpp"
#include "specfold/device_traits.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace specfold::python {
namespace {

template <auto Member> auto field(const Device& device) { return device.info().*Member; }

template <auto Member> nb::str text_field(const Device& device) {
  return to_python(std::string_view(device.info().*Member));
}

template <auto Member> nb::tuple tuple_field(const Device& device) {
  return nb::tuple(nb::cast(device.info().*Member));
}

nb::object traits_record(const Device& device) {
  const DeviceTraits traits = traits_of(device);
  return record("DeviceTraits")(
      to_python(traits.platform_name), to_python(traits.platform_vendor),
      to_python(traits.platform_version), to_python(traits.device_version), traits.vendor_id,
      traits.max_sub_groups, traits.sub_groups_progress_independently, traits.max_parameter_bytes,
      traits.buffer_alignment, traits.timer_resolution, traits.has_dedicated_local_memory,
      nb::tuple(nb::cast(traits.preferred_vector_widths)),
      nb::tuple(nb::cast(traits.native_vector_widths)), traits.half_features, traits.float_features,
      traits.double_features, traits.atomic_features, traits.fence_features);
}

} // namespace

void bind_device(nb::module_& module) {
  nb::class_<DeviceAbilities>(module, "DeviceAbilities", "What a device can do.")
      .def_ro("runs_on_host", &DeviceAbilities::runs_on_host)
      .def_ro("vectorizes", &DeviceAbilities::vectorizes)
      .def_ro("survives_fork", &DeviceAbilities::survives_fork)
      .def_ro("takes_cuda_stream", &DeviceAbilities::takes_cuda_stream)
      .def_ro("has_shared_memory", &DeviceAbilities::has_shared_memory)
      .def_ro("has_host_memory", &DeviceAbilities::has_host_memory)
      .def_ro("has_images", &DeviceAbilities::has_images)
      .def_ro("uses_host_in_place", &DeviceAbilities::uses_host_in_place)
      .def_ro("max_pointer_alignment", &DeviceAbilities::max_pointer_alignment)
      .def_ro("dlpack_device_type", &DeviceAbilities::dlpack_device_type);

  nb::class_<Device>(module, "Device",
                     "The built-in CPU device, an NVIDIA GPU or an OpenCL device.")
      .def(
          "__init__",
          [](Device* self, std::optional<std::string_view> selector) {
            new (self) Device(without_gil([&] { return selector ? Device(*selector) : Device(); }));
          },
          "selector"_a = nb::none())
      .def_prop_ro("id", text_field<&DeviceInfo::id>)
      .def_prop_ro("backend", [](const Device& self) { return to_string(self.info().backend); })
      .def_prop_ro("index", field<&DeviceInfo::index>)
      .def_prop_ro("type", [](const Device& self) { return to_string(self.info().type); })
      .def_prop_ro("name", text_field<&DeviceInfo::name>)
      .def_prop_ro("vendor", text_field<&DeviceInfo::vendor>)
      .def_prop_ro("driver_version", text_field<&DeviceInfo::driver_version>)
      .def_prop_ro("compute_units", field<&DeviceInfo::compute_units>)
      .def_prop_ro("max_group_size", field<&DeviceInfo::max_group_size>)
      .def_prop_ro("max_group_extents", tuple_field<&DeviceInfo::max_group_extents>)
      .def_prop_ro("sub_group_sizes", tuple_field<&DeviceInfo::sub_group_sizes>)
      .def_prop_ro("global_memory_bytes", field<&DeviceInfo::global_memory_bytes>)
      .def_prop_ro("local_memory_bytes", field<&DeviceInfo::local_memory_bytes>)
      .def_prop_ro("max_allocation_bytes", field<&DeviceInfo::max_allocation_bytes>)
      .def_prop_ro("has_fp16", field<&DeviceInfo::has_fp16>)
      .def_prop_ro("has_fp64", field<&DeviceInfo::has_fp64>)
      .def_prop_ro("has_atomic64", field<&DeviceInfo::has_atomic64>)
      .def_prop_ro("abilities", field<&DeviceInfo::abilities>)
      .def_prop_ro("clock_mhz", field<&DeviceInfo::clock_mhz>)
      .def_prop_ro("cache_bytes", field<&DeviceInfo::cache_bytes>)
      .def_prop_ro("cache_line_bytes", field<&DeviceInfo::cache_line_bytes>)
      .def_prop_ro("corrects_memory_errors", field<&DeviceInfo::corrects_memory_errors>)
      .def_prop_ro("traits", traits_record)
      .def(
          "__eq__", [](const Device& self, const Device& other) { return self == other; },
          nb::is_operator())
      .def("__hash__", [](const Device& self) { return nb::hash(nb::cast(self.info().id)); })
      .def("__reduce__",
           [](const Device& self) {
             return nb::make_tuple(nb::type<Device>(), nb::make_tuple(self.info().id));
           })
      .def("__repr__", [](nb::handle self) {
        return nb::str("<specfold.Device {0.id}: {0.name}>").format(self);
      });

  module.def(
      "devices",
      [](std::optional<std::string_view> backends) {
        return backends ? devices_of(*backends) : devices();
      },
      "backends"_a = nb::none(), nb::call_guard<WithoutGil>(),
      "Every device present, or only those of a list of back ends such as 'cpu,cuda'.");
  module.def(
      "unavailable_devices",
      [] {
        nb::list found;
        for (const auto& [name, reason] : without_gil(unavailable_devices))
          found.append(record("Unavailable")(to_python(name), to_python(reason)));
        return found;
      },
      "The back ends and drivers that offer no device, each with the reason.");
}

} // namespace specfold::python
