#include "api/opencl/device.hpp"

#include "api/opencl/entry.hpp"
#include "support/clock.hpp"

namespace specfold::icd {
namespace {

void get_device_info(Device& device, cl_device_info name, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  if (name == CL_DEVICE_REFERENCE_COUNT) return reply(device.parent ? device.reference_count() : 1);
  reply_from(device.facts, name, reply);
}

// Only sub-devices are counted.

void retain_device(Device& device) {
  if (device.parent) device.retain();
}

void release_device(Device& device) {
  if (device.parent) device.release();
}

void get_host_timer(Device& /*device*/, cl_ulong* host) {
  *not_null(host, "host_timestamp") = host_clock();
}

void get_device_and_host_timer(Device& device, cl_ulong* on_device, cl_ulong* host) {
  not_null(on_device, "device_timestamp");
  get_host_timer(device, host);
  *on_device = *host;
}

} // namespace

Device::Device(const specfold::Device& runtime)
    : runtime(runtime), compute_units(info().compute_units), facts(describe(*this)) {}

Device::Device(Device& parent, cl_uint compute_units, Partition partition)
    : runtime(parent.runtime), compute_units(compute_units), parent(parent),
      partition(std::move(partition)), facts(describe(*this)) {}

cl_device_type Device::type() const {
  return info().type == DeviceType::cpu ? CL_DEVICE_TYPE_CPU : CL_DEVICE_TYPE_GPU;
}

/// Programs allocate this much to see whether they can, so it must leave room for the rest.
std::size_t Device::max_allocation() const {
  return std::min(info().max_allocation_bytes, info().global_memory_bytes / 4);
}

cl_device_svm_capabilities Device::svm_capabilities() const {
  if (is_host())
    return CL_DEVICE_SVM_COARSE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_BUFFER |
           CL_DEVICE_SVM_FINE_GRAIN_SYSTEM | CL_DEVICE_SVM_ATOMICS;
  return info().abilities.has_shared_memory ? CL_DEVICE_SVM_COARSE_GRAIN_BUFFER : 0;
}

std::vector<cl_device_id> handles_of(const Devices& devices) {
  std::vector<cl_device_id> handles(devices.size());
  std::ranges::transform(devices, handles.begin(), &Ref<Device>::handle);
  return handles;
}

bool contains(const Devices& devices, const Device& device) {
  return std::ranges::count(devices, &device, &Ref<Device>::get) != 0;
}

cl_ulong host_clock() { return host_time(); }

void serve_devices(cl_icd_dispatch& table) {
  SERVE(clGetDeviceInfo, get_device_info);
  SERVE(clRetainDevice, retain_device);
  SERVE(clReleaseDevice, release_device);
  SERVE(clRetainDeviceEXT, retain_device);
  SERVE(clReleaseDeviceEXT, release_device);
  SERVE(clGetHostTimer, get_host_timer);
  SERVE(clGetDeviceAndHostTimer, get_device_and_host_timer);
}

} // namespace specfold::icd
