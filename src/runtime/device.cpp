#include "runtime/access.hpp"
#include "specfold/device_traits.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bitset>
#include <charconv>
#include <cstdlib>

namespace specfold {
namespace {

using runtime::Access;

constexpr std::array backends{Backend::cpu, Backend::cuda, Backend::opencl};
constexpr std::string_view fork_reason =
    "its driver was started before this process was forked, and does not work in the child";

constexpr std::string_view left_out_reason = "SPECFOLD_BACKENDS leaves it out";

using BackendSet = std::bitset<backends.size()>;

bool contains(BackendSet set, Backend which) { return set[static_cast<std::size_t>(which)]; }

const Backend* backend_named(std::string_view name) {
  return std::ranges::find(backends, name, [](Backend backend) { return to_string(backend); });
}

/// `subject` is what an error calls the list.
BackendSet parse_backends(std::string_view list, std::string_view subject) {
  BackendSet set;
  for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
    end = list.find(',');
    const Backend* which = backend_named(list.substr(0, end));
    if (which == backends.end())
      fail(errc::invalid, "{} names the unknown back end '{}': expected cpu, cuda or opencl",
           subject, list.substr(0, end));
    set.set(static_cast<std::size_t>(*which));
  }
  return set;
}

BackendSet allowed_backends() {
  const char* list = std::getenv("SPECFOLD_BACKENDS");
  if (list == nullptr || *list == '\0') return BackendSet().set();
  return parse_backends(list, "SPECFOLD_BACKENDS");
}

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
  const auto* which = backend_named(selector.substr(0, colon));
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
  // The CPU has no driver to start, and copies describe the host's memory as its own.
  if (which != Backend::cpu && !contains(allowed_backends(), which))
    fail(errc::invalid, "no device '{}' ({})", selector, left_out_reason);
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

std::vector<Device> devices_in(BackendSet set) {
  std::vector<Device> all;
  for (const Backend which : backends) {
    if (!contains(set, which)) continue;
    for (const auto& device : discovery(which).devices)
      if (!device->lost_to_fork()) all.push_back(Access::make<Device>(device));
  }
  return all;
}

std::shared_ptr<backend::Device> select_default() {
  if (const char* selector = std::getenv("SPECFOLD_DEVICE"); selector && *selector != '\0') {
    try {
      return select(selector);
    } catch (const Error& error) {
      fail(error.code(), "SPECFOLD_DEVICE: {}", error.what());
    }
  }
  const BackendSet allowed = allowed_backends();
  for (const Backend which : {Backend::cuda, Backend::opencl}) {
    if (!contains(allowed, which)) continue;
    for (const auto& device : discovery(which).devices)
      if (device->info().type == DeviceType::gpu && !device->lost_to_fork()) return device;
  }
  const std::vector<Device> others = devices_in(allowed);
  if (others.empty()) fail(errc::invalid, "the back ends in SPECFOLD_BACKENDS have no device");
  return Access::impl(others.front());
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

DeviceTraits traits_of(const Device& device) { return runtime::backend_of(device).traits(); }

std::vector<Device> devices() { return devices_in(allowed_backends()); }

std::vector<Device> devices_of(std::string_view list) {
  return devices_in(parse_backends(list, "the list") & allowed_backends());
}

std::vector<Unavailable> unavailable_devices() {
  std::vector<Unavailable> all;
  const BackendSet allowed = allowed_backends();
  for (const Backend which : backends) {
    if (!contains(allowed, which)) {
      all.push_back({std::string(to_string(which)), std::string(left_out_reason)});
      continue;
    }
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
