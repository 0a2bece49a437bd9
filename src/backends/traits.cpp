// The traits of a device whose code specfold makes.

#include "backends/backend.hpp"
#include "specfold/device_traits.hpp"

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

namespace specfold::backend {
namespace {

std::uint32_t pci_vendor(std::string_view vendor) {
  constexpr auto known = std::to_array<std::pair<std::string_view, std::uint32_t>>(
      {{"GenuineIntel", 0x8086}, {"AuthenticAMD", 0x1022}, {"NVIDIA", 0x10DE}});
  for (const auto& [name, id] : known)
    if (name == vendor) return id;
  return 0;
}

} // namespace

DeviceTraits Device::traits() const {
  constexpr unsigned ieee = float_denormals | float_inf_nan | float_round_to_nearest;
  // OpenCL C rounds these ways only as it converts or stores, which every device does.
  constexpr unsigned directed = float_round_to_zero | float_round_to_inf;
  constexpr unsigned atomics = atomic_relaxed | atomic_acquire_release | atomic_sequential |
                               atomic_in_group | atomic_in_device | atomic_in_system;
  // A work-item is one lane on every device.
  constexpr DeviceTraits::VectorWidths scalar{1, 1, 1, 1, 1, 1, 1};
  const bool is_host = info().abilities.runs_on_host;
  return {.vendor_id = pci_vendor(info().vendor),
          .max_sub_groups = info().max_group_size / std::ranges::min(info().sub_group_sizes),
          .sub_groups_progress_independently = true,
          .max_parameter_bytes = 2048,
          .buffer_alignment = widest_vector_bytes,
          .timer_resolution = is_host ? 1U : 1000U,
          .has_dedicated_local_memory = !is_host,
          .preferred_vector_widths = scalar,
          .native_vector_widths = scalar,
          .half_features = ieee,
          .float_features = ieee | float_fma | float_exact_divide_sqrt,
          .double_features = ieee | directed | float_fma,
          .atomic_features = atomics,
          .fence_features = atomics | atomic_in_work_item};
}

} // namespace specfold::backend
