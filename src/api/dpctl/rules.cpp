#include "api/dpctl/rules.hpp"

#include "support/fail.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <iterator>
#include <tuple>
#include <utility>

namespace specfold::dpctl {
namespace {

constexpr std::pair<std::string_view, int> filter_words[] = {{"opencl", DPCTL_OPENCL},
                                                             {"level_zero", DPCTL_LEVEL_ZERO},
                                                             {"cuda", DPCTL_CUDA},
                                                             {"hip", DPCTL_HIP},
                                                             {"cpu", DPCTL_CPU},
                                                             {"gpu", DPCTL_GPU},
                                                             {"accelerator", DPCTL_ACCELERATOR}};

/// `part` is all the back ends, or all the types. A mask that names none of them allows each.
bool allows(int mask, int part, int bit) { return (mask & part) == 0 || (mask & bit) != 0; }

bool matches(int mask, const Device& device) {
  return allows(mask, DPCTL_ALL_BACKENDS, backend_type(device)) &&
         allows(mask, DPCTL_ALL, device_type(device));
}

/// The built-in device comes before all others, and finding it starts no driver.
std::optional<Device> built_in_if_matching(int mask) {
  const std::vector<Device> found = devices_of("cpu");
  if (found.empty() || !matches(mask, found.front())) return std::nullopt;
  return found.front();
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    parts.push_back(text.substr(0, end));
  }
  return parts;
}

int preference(const Device& device) {
  switch (device.info().type) {
  case DeviceType::gpu: return 3;
  case DeviceType::cpu: return 2;
  default: return 1;
  }
}

} // namespace

DPCTLSyclBackendType backend_type(const Device& device) {
  return device.info().abilities.takes_cuda_stream ? DPCTL_CUDA : DPCTL_OPENCL;
}

DPCTLSyclDeviceType device_type(const Device& device) {
  switch (device.info().type) {
  case DeviceType::cpu: return DPCTL_CPU;
  case DeviceType::gpu: return DPCTL_GPU;
  default: return DPCTL_ACCELERATOR;
  }
}

int mask_of(std::string_view word) {
  for (const auto& [name, bit] : filter_words)
    if (name == word) return bit;
  return 0;
}

std::string_view word_of(int bit) {
  for (const auto& [name, mask] : filter_words)
    if (mask == bit) return name;
  return {};
}

std::vector<Device> matching_devices(int mask) {
  std::vector<std::string_view> wanted;
  if (allows(mask, DPCTL_ALL_BACKENDS, DPCTL_OPENCL)) wanted = {"cpu", "opencl"};
  if (allows(mask, DPCTL_ALL_BACKENDS, DPCTL_CUDA) && allows(mask, DPCTL_ALL, DPCTL_GPU))
    wanted.emplace_back("cuda");
  if (wanted.empty()) return {};
  std::vector<Device> found = devices_of(fmt::to_string(fmt::join(wanted, ",")));
  std::erase_if(found, [&](const Device& device) { return !matches(mask, device); });
  return found;
}

std::string filter_string(const Device& device, bool with_backend, bool with_type) {
  std::string text;
  int mask = 0;
  for (const int bit :
       {with_backend ? int{backend_type(device)} : 0, with_type ? int{device_type(device)} : 0}) {
    if (bit != 0) text += fmt::format("{}:", word_of(bit));
    mask |= bit;
  }
  if (built_in_if_matching(mask) == device) return text + "0";
  const std::vector<Device> peers = matching_devices(mask);
  return text + std::to_string(std::ranges::find(peers, device) - peers.begin());
}

bool has_aspect(const DeviceInfo& info, DPCTLSyclAspectType aspect) {
  switch (aspect) {
  case cpu: return info.type == DeviceType::cpu;
  case gpu: return info.type == DeviceType::gpu;
  case accelerator: return info.type == DeviceType::accelerator;
  case fp16: return info.has_fp16;
  case fp64: return info.has_fp64;
  case atomic64: return info.has_atomic64;
  case online_compiler:
  case queue_profiling:
  case usm_device_allocations: return true;
  case usm_host_allocations: return info.abilities.has_host_memory;
  case usm_shared_allocations: return info.abilities.has_shared_memory;
  case usm_system_allocations:
  case usm_atomic_host_allocations:
  case usm_atomic_shared_allocations: return info.abilities.runs_on_host;
  default: return false;
  }
}

std::optional<DPCTLSyclAspectType> aspect_named(std::string_view name) {
  // In the enumeration's order, from `cpu`.
  static constexpr auto names = std::to_array<std::string_view>({"cpu",
                                                                 "gpu",
                                                                 "accelerator",
                                                                 "custom",
                                                                 "fp16",
                                                                 "fp64",
                                                                 "atomic64",
                                                                 "image",
                                                                 "online_compiler",
                                                                 "online_linker",
                                                                 "queue_profiling",
                                                                 "usm_device_allocations",
                                                                 "usm_host_allocations",
                                                                 "usm_shared_allocations",
                                                                 "usm_system_allocations",
                                                                 "usm_atomic_host_allocations",
                                                                 "usm_atomic_shared_allocations",
                                                                 "host_debuggable",
                                                                 "emulated",
                                                                 "is_component",
                                                                 "is_composite"});
  static_assert(cpu + names.size() == is_composite + 1);
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DPCTLSyclAspectType>(cpu + (found - names.begin()));
}

Selector::Filter::Filter(std::string_view text) {
  for (const std::string_view word : split_at(':', text)) {
    if (word.empty() || take(word)) continue;
    fail(errc::invalid, "the filter '{}' is not backend:device_type:index", text);
  }
  if (mask == 0 && !index) fail(errc::invalid, "a filter cannot be empty");
}

bool Selector::Filter::take(std::string_view word) {
  if (const int bit = mask_of(word)) {
    const int part = (bit & DPCTL_ALL) != 0 ? int{DPCTL_ALL} : int{DPCTL_ALL_BACKENDS};
    return (std::exchange(mask, mask | bit) & part) == 0;
  }
  if (index) return false;
  const auto parsed = std::from_chars(word.begin(), word.end(), index.emplace());
  return parsed.ec == std::errc() && parsed.ptr == word.end();
}

std::vector<Device> Selector::Filter::devices() const {
  if (index == 0U)
    if (const std::optional<Device> first = built_in_if_matching(mask)) return {*first};
  std::vector<Device> found = matching_devices(mask);
  if (!index) return found;
  return *index < found.size() ? std::vector{found[*index]} : std::vector<Device>();
}

Selector::Selector(std::string_view text) : text_(text) {
  for (const std::string_view part : split_at(',', text)) filters_.emplace_back(part);
}

int Selector::score(const Device& device) const {
  if (filters_.empty()) return device == Device() ? 4 : preference(device);
  const bool accepted = std::ranges::any_of(
      filters_, [&](const Filter& filter) { return std::ranges::count(filter.devices(), device); });
  return accepted ? preference(device) : -1;
}

Device Selector::select() const {
  if (filters_.empty()) return {};
  const Filter& first = filters_.front();
  if (filters_.size() == 1 && (first.mask & DPCTL_CPU) != 0 && !first.index)
    if (const std::optional<Device> best = built_in_if_matching(first.mask)) return *best;

  std::vector<Device> accepted;
  for (const Filter& filter : filters_)
    std::ranges::copy(filter.devices(), std::back_inserter(accepted));
  if (accepted.empty()) {
    std::vector<std::string> present;
    for (const Device& device : devices()) present.push_back(filter_string(device, true, true));
    fail(errc::invalid, "no device matches '{}'; the devices are {}", text_,
         fmt::join(present, ", "));
  }
  // Among equals, the first that `devices` would list.
  return std::ranges::min(accepted, {}, [](const Device& device) {
    return std::tuple(-preference(device), device.info().backend, device.info().index);
  });
}

Memory allocate_usm(const Device& device, std::size_t bytes, MemoryKind kind,
                    std::size_t alignment) {
  if (bytes == 0) fail(errc::memory_allocation, "cannot allocate 0 bytes");
  return {device, bytes, kind, std::max<std::size_t>(alignment, 1)};
}

std::optional<Memory> find_usm(const void* address) {
  const std::optional<Memory> whole = Memory::find(address);
  if (!whole) return std::nullopt;
  const std::size_t offset =
      static_cast<const std::byte*>(address) - static_cast<const std::byte*>(whole->data());
  return whole->slice(offset, whole->size() - offset);
}

std::optional<Memory> find_usm(const void* address, std::size_t bytes) {
  const std::optional<Memory> rest = find_usm(address);
  if (!rest) return std::nullopt;
  if (bytes > rest->size())
    fail(errc::invalid, "{} bytes run past the end of the allocation, which has {} from {} on",
         bytes, rest->size(), address);
  return rest->slice(0, bytes);
}

} // namespace specfold::dpctl
