// Lists of devices, of which a context is one.

#include "api/dpctl/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::dpctl;

void dpctl::check_in_context(const DPCTLOpaqueSyclContext& context, const Device& device) {
  if (std::ranges::count(context.devices, device) == 0)
    fail(errc::invalid, "the context does not hold the device {}", device.info().id);
}

DPCTLDeviceVectorRef DPCTLDeviceVector_CreateFromArray(size_t count, DPCTLSyclDeviceRef* devices) {
  return guarded([&] {
    auto list = std::make_unique<DPCTLDeviceVector>();
    for (const DPCTLOpaqueSyclDevice* device : need_array(devices, count, "devices"))
      list->push_back(need(device, "devices[i]"));
    return list.release();
  });
}

size_t DPCTLDeviceVector_Size(DPCTLDeviceVectorRef devices) {
  return guarded([&] { return need(devices, "devices").size(); });
}

DPCTLSyclDeviceRef DPCTLDeviceVector_GetAt(DPCTLDeviceVectorRef devices, size_t index) {
  return guarded([&] { return new DPCTLOpaqueSyclDevice{need(devices, "devices").at(index)}; });
}

void DPCTLDeviceVector_Delete(DPCTLDeviceVectorRef devices) { delete devices; }

DPCTLSyclContextRef DPCTLContext_Create(DPCTLSyclDeviceRef device, error_handler_callback* handler,
                                        int /*properties*/) {
  return guarded([&] { return new DPCTLOpaqueSyclContext{{need(device, "device")}, handler}; });
}

DPCTLSyclContextRef DPCTLContext_CreateFromDevices(DPCTLDeviceVectorRef devices,
                                                   error_handler_callback* handler,
                                                   int /*properties*/) {
  return guarded([&] {
    if (need(devices, "devices").empty()) fail(errc::invalid, "a context needs a device");
    return new DPCTLOpaqueSyclContext{*devices, handler};
  });
}

DPCTLSyclContextRef DPCTLDeviceMgr_GetCachedContext(DPCTLSyclDeviceRef device) {
  return DPCTLContext_Create(device, nullptr, 0);
}

DPCTLSyclContextRef DPCTLContext_Copy(DPCTLSyclContextRef context) { return copy_handle(context); }

void DPCTLContext_Delete(DPCTLSyclContextRef context) { delete context; }

bool DPCTLContext_AreEq(DPCTLSyclContextRef a, DPCTLSyclContextRef b) {
  return a != nullptr && b != nullptr && a->devices == b->devices;
}

size_t DPCTLContext_Hash(DPCTLSyclContextRef context) {
  return guarded(
      [&] { return std::hash<std::string>()(need(context, "context").devices.front().info().id); });
}

size_t DPCTLContext_DeviceCount(DPCTLSyclContextRef context) {
  return guarded([&] { return need(context, "context").devices.size(); });
}

DPCTLDeviceVectorRef DPCTLContext_GetDevices(DPCTLSyclContextRef context) {
  return guarded([&] { return new DPCTLDeviceVector{need(context, "context").devices}; });
}

DPCTLSyclBackendType DPCTLContext_GetBackend(DPCTLSyclContextRef context) {
  return guarded([&] { return backend_type(need(context, "context").devices.front()); });
}
