// Sub-devices. One is a number of the CPU's threads, not a set of its cores.

#include "api/opencl/device.hpp"
#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

struct Division {
  std::vector<cl_uint> units; ///< Of each sub-device.
  Partition partition;
};

Division divide_equally(const Device& device, const cl_device_partition_property* list) {
  const cl_device_partition_property units = list[1];
  require(units > 0 && list[2] == 0, CL_INVALID_VALUE,
          "an equal partition takes one positive number");
  require(units <= device.compute_units, CL_INVALID_DEVICE_PARTITION_COUNT,
          "the device has {} compute units, not {}", device.compute_units, units);
  require(units < device.compute_units, CL_DEVICE_PARTITION_FAILED,
          "a part with all the compute units divides nothing");
  return {std::vector<cl_uint>(device.compute_units / units, units), {list, list + 3}};
}

Division divide_by_counts(const Device& device, const cl_device_partition_property* list) {
  std::vector<cl_uint> units;
  cl_uint left = device.compute_units;
  const cl_device_partition_property* count = list + 1;
  for (; *count != CL_DEVICE_PARTITION_BY_COUNTS_LIST_END; left -= *count++) {
    require(*count > 0 && *count <= left, CL_INVALID_DEVICE_PARTITION_COUNT,
            "a sub-device cannot have {} of the {} compute units that are left", *count, left);
    units.push_back(*count);
  }
  require(!units.empty(), CL_INVALID_DEVICE_PARTITION_COUNT, "the list of counts is empty");
  Partition partition(list, count + 1);
  partition.push_back(0);
  return {std::move(units), std::move(partition)};
}

void create_sub_devices(Device& device, const cl_device_partition_property* list, cl_uint room,
                        cl_device_id* devices, cl_uint* count) {
  const cl_device_partition_property scheme = *not_null(list, "properties");
  require(device.can_be_partitioned() &&
              (scheme == CL_DEVICE_PARTITION_EQUALLY || scheme == CL_DEVICE_PARTITION_BY_COUNTS),
          CL_INVALID_VALUE, "the device cannot be partitioned by the scheme {:#x}", scheme);
  const Division division = scheme == CL_DEVICE_PARTITION_EQUALLY ? divide_equally(device, list)
                                                                  : divide_by_counts(device, list);
  if (devices != nullptr) {
    require(room >= division.units.size(), CL_INVALID_VALUE,
            "there are {} sub-devices, but room for {}", division.units.size(), room);
    for (const cl_uint units : division.units)
      *devices++ = make<Device>(device, units, division.partition)->publish();
  }
  if (count != nullptr) *count = division.units.size();
}

} // namespace

void serve_partitions(cl_icd_dispatch& table) { SERVE(clCreateSubDevices, create_sub_devices); }

} // namespace specfold::icd
