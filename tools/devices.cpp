#include "commands.hpp"
#include "output.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace specfold::tools {
namespace {

Json describe(const DeviceInfo& device) {
  return {{"id", device.id},
          {"backend", to_string(device.backend)},
          {"type", to_string(device.type)},
          {"name", device.name},
          {"vendor", device.vendor},
          {"driver_version", device.driver_version},
          {"compute_units", device.compute_units},
          {"max_group_size", device.max_group_size},
          {"max_group_extents", device.max_group_extents},
          {"sub_group_sizes", device.sub_group_sizes},
          {"global_memory_bytes", device.global_memory_bytes},
          {"local_memory_bytes", device.local_memory_bytes},
          {"max_allocation_bytes", device.max_allocation_bytes},
          {"has_fp16", device.has_fp16},
          {"has_fp64", device.has_fp64},
          {"has_atomic64", device.has_atomic64}};
}

} // namespace

void devices_command(const Options& options) {
  if (options.json) {
    Json all{{"devices", Json::array()}, {"unavailable", Json::array()}};
    for (const Device& device : devices()) all["devices"].push_back(describe(device.info()));
    for (const auto& [name, reason] : unavailable_devices())
      all["unavailable"].push_back({{"name", name}, {"reason", reason}});
    return print_json(all);
  }
  for (const Device& device : devices()) {
    const DeviceInfo& info = device.info();
    fmt::print("{:<10} {} ({} compute units, {})\n", info.id, info.name, info.compute_units,
               byte_count(info.global_memory_bytes));
  }
  for (const auto& [name, reason] : unavailable_devices())
    fmt::print("{:<10} unavailable: {}\n", name, reason);
}

} // namespace specfold::tools
