// dpctl's rules, for `specfold.dpctl`.

#include "api/dpctl/rules.hpp"
#include "bindings.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace specfold::python {
namespace {

using Word = std::optional<std::string_view>;

/// None matches every device, and a word that dpctl lacks matches none.
std::vector<Device> devices_matching(Word backend, Word type) {
  const int backend_bit = dpctl::mask_of(backend.value_or("")) & DPCTL_ALL_BACKENDS;
  const int type_bit = dpctl::mask_of(type.value_or("")) & DPCTL_ALL;
  if ((backend && backend_bit == 0) || (type && type_bit == 0)) return {};
  return dpctl::matching_devices(backend_bit | type_bit);
}

} // namespace

void bind_dpctl(nb::module_& module) {
  const nb::call_guard<WithoutGil> may_start_drivers;
  module.def(
      "sycl_select", [](std::string_view filter) { return dpctl::Selector(filter).select(); },
      may_start_drivers);
  module.def(
      "sycl_score", [](const Device& device) { return dpctl::Selector().score(device); },
      may_start_drivers);
  module.def("sycl_devices", devices_matching, "backend"_a.none(), "type"_a.none(),
             may_start_drivers);
  module.def("sycl_filter_string", dpctl::filter_string, may_start_drivers);
  module.def("sycl_backend",
             [](const Device& device) { return dpctl::word_of(dpctl::backend_type(device)); });
  module.def("sycl_aspect", [](const Device& device, std::string_view name) -> std::optional<bool> {
    const auto aspect = dpctl::aspect_named(name);
    if (!aspect) return std::nullopt;
    return dpctl::has_aspect(device.info(), *aspect);
  });
  module.def(
      "allocate_usm",
      [](const Device& device, std::size_t nbytes, std::string_view kind, std::size_t alignment) {
        return dpctl::allocate_usm(device, nbytes, to_kind(kind), alignment);
      },
      nb::call_guard<WithoutGil>());
  module.def("find_usm", [](std::uintptr_t address, std::size_t nbytes) {
    return dpctl::find_usm(reinterpret_cast<const void*>(address), nbytes);
  });
}

} // namespace specfold::python
