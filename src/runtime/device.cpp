#include "runtime/access.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

namespace specfold {
namespace {

using runtime::Access;

constexpr std::array backends{Backend::cpu, Backend::cuda, Backend::opencl};
constexpr std::string_view fork_reason =
    "its driver was started before this process was forked, and does not work in the child";

backend::Discovery start(Backend which) {
  switch (which) {
  case Backend::cpu: return backend::discover_cpu();
  case Backend::cuda: return backend::discover_cuda();
  case Backend::opencl: return backend::discover_opencl();
  }
  fail(errc::invalid, "unknown back end");
}

// Devices are never destroyed: at exit, work may be in flight and drivers may be gone.
const backend::Discovery& discovery(Backend which) {
  struct Slot {
    ForkSafeMutex mutex;
    const backend::Discovery* found = nullptr;
  };
  static constinit std::array<Slot, backends.size()> slots;
  Slot& slot = slots[static_cast<std::size_t>(which)];
  const std::scoped_lock lock(slot.mutex);
  if (slot.found == nullptr) slot.found = new backend::Discovery(start(which));
  return *slot.found;
}

std::pair<Backend, std::size_t> parse_selector(std::string_view selector) {
  const std::size_t colon = selector.find(':');
  const auto* which = std::ranges::find(backends, selector.substr(0, colon),
                                        [](Backend backend) { return to_string(backend); });
  std::size_t index = 0;
  bool valid = which != backends.end();
  if (colon != std::string_view::npos) {
    const char* end = selector.data() + selector.size();
    const auto parsed = std::from_chars(selector.data() + colon + 1, end, index);
    valid = valid && parsed.ec == std::errc() && parsed.ptr == end;
  }
  if (!valid)
    fail(errc::invalid, "unknown device '{}': expected cpu, cuda, cuda:N, opencl or opencl:N",
         selector);
  return {*which, index};
}

std::shared_ptr<backend::Device> select(std::string_view selector) {
  const auto [which, index] = parse_selector(selector);
  const backend::Discovery& found = discovery(which);
  const bool any = selector.find(':') == std::string_view::npos;
  std::vector<std::string> notes;
  for (const auto& device : found.devices) {
    if (!any && device->info().index != index) {
      notes.push_back(fmt::format("{} is {}", device->info().id, device->info().name));
      continue;
    }
    if (device->lost_to_fork()) fail(errc::runtime, "cannot use {}: {}", selector, fork_reason);
    return device;
  }
  for (const Unavailable& missing : found.unavailable)
    notes.push_back(fmt::format("{}: {}", missing.name, missing.reason));
  fail(errc::invalid, "no device '{}' ({})", selector, fmt::join(notes, "; "));
}

std::shared_ptr<backend::Device> select_default() {
  if (const char* selector = std::getenv("SPECFOLD_DEVICE"); selector && *selector != '\0') {
    try {
      return select(selector);
    } catch (const Error& error) {
      fail(error.code(), "SPECFOLD_DEVICE: {}", error.what());
    }
  }
  for (const Backend which : {Backend::cuda, Backend::opencl})
    for (const auto& device : discovery(which).devices)
      if (device->info().type == DeviceType::gpu && !device->lost_to_fork()) return device;
  return select("cpu");
}

} // namespace

std::string_view to_string(Backend backend) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({"cpu", "cuda", "opencl"});
  return names[static_cast<std::size_t>(backend)];
}

std::string_view to_string(DeviceType type) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({"cpu", "gpu", "accelerator"});
  return names[static_cast<std::size_t>(type)];
}

Device::Device() : impl_(select_default()) {}

Device::Device(std::string_view selector) : impl_(select(selector)) {}

const DeviceInfo& Device::info() const noexcept { return impl_->info(); }

std::vector<Device> devices() {
  std::vector<Device> all;
  for (const Backend which : backends)
    for (const auto& device : discovery(which).devices)
      if (!device->lost_to_fork()) all.push_back(Access::make<Device>(device));
  return all;
}

std::vector<Unavailable> unavailable_devices() {
  std::vector<Unavailable> all;
  for (const Backend which : backends) {
    const backend::Discovery& found = discovery(which);
    all.insert(all.end(), found.unavailable.begin(), found.unavailable.end());
    for (const auto& device : found.devices)
      if (device->lost_to_fork()) all.push_back({device->info().id, std::string(fork_reason)});
  }
  return all;
}

backend::Device& runtime::backend_of(const Device& device) {
  backend::Device& impl = *Access::impl(device);
  if (impl.lost_to_fork()) fail(errc::runtime, "cannot use {}: {}", impl.info().id, fork_reason);
  return impl;
}

} // namespace specfold
