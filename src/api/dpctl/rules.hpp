#pragma once

// What dpctl means by a selector, an aspect and a USM pointer. Its C names and its Python names
// both translate to these.

#include "specfold/dpctl.h"
#include "specfold/memory.hpp"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace specfold::dpctl {

/// The built-in CPU device passes for the first OpenCL one, as programs expect of a CPU.
DPCTLSyclBackendType backend_type(const Device& device);
DPCTLSyclDeviceType device_type(const Device& device);
/// The bit of a back end or a device type, as a filter string spells it; zero for any other word.
int mask_of(std::string_view word);
std::string_view word_of(int bit);

/// The devices that match a mask of back ends and device types. Only those back ends are started.
std::vector<Device> matching_devices(int mask);
/// "backend:type:index", or with the first two left out.
std::string filter_string(const Device& device, bool with_backend, bool with_type);

bool has_aspect(const DeviceInfo& info, DPCTLSyclAspectType aspect);
std::optional<DPCTLSyclAspectType> aspect_named(std::string_view name);

class Selector {
public:
  /// Chooses the default device, and accepts all.
  Selector() = default;
  /// "backend:type:index", where any two parts may be left out; commas join alternatives.
  explicit Selector(std::string_view text);

  /// Higher is better, and negative is rejected.
  int score(const Device& device) const;
  Device select() const;

private:
  /// One alternative.
  struct Filter {
    explicit Filter(std::string_view text);
    bool take(std::string_view word);
    std::vector<Device> devices() const;

    int mask = 0;
    std::optional<std::size_t> index;
  };

  std::string text_;
  std::vector<Filter> filters_;
};

/// `bytes` is not zero, and an `alignment` of zero asks for none.
Memory allocate_usm(const Device& device, std::size_t bytes, MemoryKind kind,
                    std::size_t alignment);
/// From `address` to the end of the allocation that holds it, if one does.
std::optional<Memory> find_usm(const void* address);
/// Only the first `bytes`. Throws if they run past the end.
std::optional<Memory> find_usm(const void* address, std::size_t bytes);

} // namespace specfold::dpctl
