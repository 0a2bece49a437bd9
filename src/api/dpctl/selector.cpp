// Finding devices: masks, filter strings and selectors.

#include "api/dpctl/boundary.hpp"

#include <algorithm>
#include <charconv>

namespace specfold::dpctl {
namespace {

bool matches(int mask, const Device& device) {
  const auto allows = [&](int part, int bit) { return (mask & part) == 0 || (mask & bit) != 0; };
  return allows(DPCTL_ALL_BACKENDS, backend_type(device)) && allows(DPCTL_ALL, device_type(device));
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

int mask_of(std::string_view word) {
  static constexpr std::pair<std::string_view, int> masks[] = {{"opencl", DPCTL_OPENCL},
                                                               {"level_zero", DPCTL_LEVEL_ZERO},
                                                               {"cuda", DPCTL_CUDA},
                                                               {"hip", DPCTL_HIP},
                                                               {"cpu", DPCTL_CPU},
                                                               {"gpu", DPCTL_GPU},
                                                               {"accelerator", DPCTL_ACCELERATOR}};
  for (const auto& [name, mask] : masks)
    if (name == word) return mask;
  return 0;
}

/// One alternative of a filter string.
struct Filter {
  int mask = 0;
  std::optional<std::size_t> index;

  explicit Filter(std::string_view text) {
    for (const std::string_view word : split_at(':', text)) {
      if (word.empty() || take(word)) continue;
      fail(errc::invalid, "the filter '{}' is not backend:type:index", text);
    }
    if (mask == 0 && !index) fail(errc::invalid, "a filter cannot be empty");
  }

  bool take(std::string_view word) {
    if (const int bit = mask_of(word)) {
      const int part = (bit & DPCTL_ALL) != 0 ? int{DPCTL_ALL} : int{DPCTL_ALL_BACKENDS};
      return (std::exchange(mask, mask | bit) & part) == 0;
    }
    if (index) return false;
    const auto parsed = std::from_chars(word.begin(), word.end(), index.emplace());
    return parsed.ec == std::errc() && parsed.ptr == word.end();
  }

  std::vector<Device> devices() const {
    std::vector<Device> found = matching_devices(mask);
    if (!index) return found;
    return *index < found.size() ? std::vector{found[*index]} : std::vector<Device>();
  }
};

int preference(const Device& device) {
  switch (device.info().type) {
  case DeviceType::gpu: return 3;
  case DeviceType::cpu: return 2;
  default: return 1;
  }
}

} // namespace

DPCTLSyclBackendType backend_type(const Device& device) {
  return device.info().backend == Backend::cuda ? DPCTL_CUDA : DPCTL_OPENCL;
}

DPCTLSyclDeviceType device_type(const Device& device) {
  switch (device.info().type) {
  case DeviceType::cpu: return DPCTL_CPU;
  case DeviceType::gpu: return DPCTL_GPU;
  default: return DPCTL_ACCELERATOR;
  }
}

std::vector<Device> matching_devices(int mask) {
  std::vector<Device> found = devices();
  std::erase_if(found, [&](const Device& device) { return !matches(mask, device); });
  return found;
}

} // namespace specfold::dpctl

using namespace specfold;
using namespace specfold::dpctl;

struct DPCTLOpaqueSyclDeviceSelector {
  std::string text;
  std::vector<Filter> filters; ///< None for the default selector.

  int score(const Device& device) const {
    if (filters.empty()) return device == Device() ? 4 : preference(device);
    const bool accepted = std::ranges::any_of(filters, [&](const Filter& filter) {
      return std::ranges::count(filter.devices(), device);
    });
    return accepted ? preference(device) : -1;
  }

  Device select() const {
    if (filters.empty()) return {};
    // The built-in device is the first CPU, and choosing it starts no driver.
    Device built_in("cpu");
    if (const Filter& only = filters.front(); filters.size() == 1 && (only.mask & DPCTL_CPU) != 0 &&
                                              only.index.value_or(0) == 0 &&
                                              matches(only.mask, built_in))
      return built_in;
    const Device best =
        std::ranges::max(devices(), {}, [&](const Device& device) { return score(device); });
    if (score(best) < 0) fail(errc::invalid, "no device matches '{}'", text);
    return best;
  }
};

DPCTLSyclDeviceSelectorRef DPCTLFilterSelector_Create(const char* filter) {
  return guarded([&] {
    DPCTLOpaqueSyclDeviceSelector selector{&need(filter, "filter")};
    for (const std::string_view part : split_at(',', filter)) selector.filters.emplace_back(part);
    return new DPCTLOpaqueSyclDeviceSelector(std::move(selector));
  });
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
