// What a device says of itself.

#include "api/dpctl/boundary.hpp"

#include <algorithm>
#include <functional>

using namespace specfold;
using namespace specfold::dpctl;

namespace {

auto query(DPCTLSyclDeviceRef device, const auto& field) {
  return guarded([&] { return std::invoke(field, need(device, "device").info()); });
}

/// A copy that the caller deletes, with a zero at its end.
template <class T> T* give_array(const auto& entries) {
  T* copy = new T[entries.size() + 1]();
  std::ranges::copy(entries, copy);
  return copy;
}

const char* query_text(DPCTLSyclDeviceRef device, std::string DeviceInfo::* field) {
  return query(device, [&](const DeviceInfo& info) { return give_array<char>(info.*field); });
}

size_t* max_extents(DPCTLSyclDeviceRef device, std::size_t rank) {
  return query(device, [&](const DeviceInfo& info) {
    const auto used = std::span(info.max_group_extents).first(rank);
    return give_array<size_t>(std::vector(used.rbegin(), used.rend()));
  });
}

} // namespace

void DPCTLCString_Delete(const char* text) { delete[] text; }

void DPCTLSize_t_Array_Delete(size_t* array) { delete[] array; }

DPCTLSyclDeviceRef DPCTLDevice_Create() {
  return guarded([] { return new DPCTLOpaqueSyclDevice; });
}

DPCTLSyclDeviceRef DPCTLDevice_Copy(DPCTLSyclDeviceRef device) { return copy_handle(device); }

void DPCTLDevice_Delete(DPCTLSyclDeviceRef device) { delete device; }

bool DPCTLDevice_AreEq(DPCTLSyclDeviceRef a, DPCTLSyclDeviceRef b) {
  return a != nullptr && b != nullptr && *a == *b;
}

size_t DPCTLDevice_Hash(DPCTLSyclDeviceRef device) {
  return query(device, [](const DeviceInfo& info) { return std::hash<std::string>()(info.id); });
}

DPCTLSyclBackendType DPCTLDevice_GetBackend(DPCTLSyclDeviceRef device) {
  return guarded([&] { return backend_type(need(device, "device")); });
}

DPCTLSyclDeviceType DPCTLDevice_GetDeviceType(DPCTLSyclDeviceRef device) {
  return guarded([&] { return device_type(need(device, "device")); });
}

bool DPCTLDevice_HasAspect(DPCTLSyclDeviceRef device, DPCTLSyclAspectType aspect) {
  return query(device, [&](const DeviceInfo& info) { return has_aspect(info, aspect); });
}

bool DPCTLDevice_IsCPU(DPCTLSyclDeviceRef device) { return DPCTLDevice_HasAspect(device, cpu); }

bool DPCTLDevice_IsGPU(DPCTLSyclDeviceRef device) { return DPCTLDevice_HasAspect(device, gpu); }

bool DPCTLDevice_IsAccelerator(DPCTLSyclDeviceRef device) {
  return DPCTLDevice_HasAspect(device, accelerator);
}

bool DPCTLDevice_CanCompileSPIRV(DPCTLSyclDeviceRef device) { return device != nullptr; }

bool DPCTLDevice_CanCompileOpenCL(DPCTLSyclDeviceRef device) { return device != nullptr; }

bool DPCTLDevice_CanCompileSYCL(DPCTLSyclDeviceRef /*device*/) { return false; }

const char* DPCTLDevice_GetName(DPCTLSyclDeviceRef device) {
  return query_text(device, &DeviceInfo::name);
}

const char* DPCTLDevice_GetVendor(DPCTLSyclDeviceRef device) {
  return query_text(device, &DeviceInfo::vendor);
}

const char* DPCTLDevice_GetDriverVersion(DPCTLSyclDeviceRef device) {
  return query_text(device, &DeviceInfo::driver_version);
}

uint32_t DPCTLDevice_GetMaxComputeUnits(DPCTLSyclDeviceRef device) {
  return query(device, &DeviceInfo::compute_units);
}

uint32_t DPCTLDevice_GetMaxWorkItemDims(DPCTLSyclDeviceRef device) {
  return device != nullptr ? 3 : 0;
}

size_t DPCTLDevice_GetMaxWorkGroupSize(DPCTLSyclDeviceRef device) {
  return query(device, &DeviceInfo::max_group_size);
}

size_t* DPCTLDevice_GetMaxWorkItemSizes1d(DPCTLSyclDeviceRef device) {
  return max_extents(device, 1);
}

size_t* DPCTLDevice_GetMaxWorkItemSizes2d(DPCTLSyclDeviceRef device) {
  return max_extents(device, 2);
}

size_t* DPCTLDevice_GetMaxWorkItemSizes3d(DPCTLSyclDeviceRef device) {
  return max_extents(device, 3);
}

size_t* DPCTLDevice_GetSubGroupSizes(DPCTLSyclDeviceRef device, size_t* out_count) {
  if (out_count != nullptr) *out_count = 0;
  return query(device, [&](const DeviceInfo& info) {
    need(out_count, "out_count") = info.sub_group_sizes.size();
    return give_array<size_t>(info.sub_group_sizes);
  });
}

uint64_t DPCTLDevice_GetGlobalMemSize(DPCTLSyclDeviceRef device) {
  return query(device, &DeviceInfo::global_memory_bytes);
}

uint64_t DPCTLDevice_GetLocalMemSize(DPCTLSyclDeviceRef device) {
  return query(device, &DeviceInfo::local_memory_bytes);
}

uint64_t DPCTLDevice_GetMaxMemAllocSize(DPCTLSyclDeviceRef device) {
  return query(device, &DeviceInfo::max_allocation_bytes);
}
