// Finding devices: masks, filter strings and selectors.

#include "api/dpctl/boundary.hpp"

using namespace specfold;
using namespace specfold::dpctl;

struct DPCTLOpaqueSyclDeviceSelector : Selector {};

DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter) {
  return guarded(
      [&] { return new DPCTLOpaqueSyclDeviceSelector{Selector(&need(filter, "filter"))}; });
}

DPCTLSyclDeviceSelectorRef DPCTLDefaultSelector_Create() {
  return guarded([] { return new DPCTLOpaqueSyclDeviceSelector; });
}

DPCTLSyclDeviceSelectorRef DPCTLCPUSelector_Create() { return DPCTLFilterSelector_Create("cpu"); }

DPCTLSyclDeviceSelectorRef DPCTLGPUSelector_Create() { return DPCTLFilterSelector_Create("gpu"); }

DPCTLSyclDeviceSelectorRef DPCTLAcceleratorSelector_Create() {
  return DPCTLFilterSelector_Create("accelerator");
}

int DPCTLDeviceSelector_Score(DPCTLSyclDeviceSelectorRef selector, DPCTLSyclDeviceRef device) {
  int score = -1;
  guarded([&] { score = need(selector, "selector").score(need(device, "device")); });
  return score;
}

void DPCTLDeviceSelector_Delete(DPCTLSyclDeviceSelectorRef selector) { delete selector; }

DPCTLSyclDeviceRef DPCTLDevice_CreateFromSelector(DPCTLSyclDeviceSelectorRef selector) {
  return guarded([&] { return new DPCTLOpaqueSyclDevice{need(selector, "selector").select()}; });
}

DPCTLDeviceVectorRef DPCTLDeviceMgr_GetDevices(int mask) {
  return guarded([&] {
    return mask == 0 ? new DPCTLDeviceVector : new DPCTLDeviceVector{matching_devices(mask)};
  });
}

size_t DPCTLDeviceMgr_GetNumDevices(int mask) {
  return guarded([&] { return mask == 0 ? 0 : matching_devices(mask).size(); });
}
