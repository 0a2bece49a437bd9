#pragma once

// The fixture of tests that run on every device, or on those in $SPECFOLD_TEST_DEVICES.

#include <specfold/specfold.hpp>

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <ostream>

namespace specfold {

inline void PrintTo(const Device& device, std::ostream* out) { *out << device.info().id; }

namespace test {

// Before any test runs: keeps them out of the user's cache, and makes each compilation count.
inline const int no_disk_cache = setenv("SPECFOLD_CACHE", "off", 1);

inline std::vector<Device> chosen_devices() {
  const char* selectors = std::getenv("SPECFOLD_TEST_DEVICES");
  if (selectors == nullptr || *selectors == '\0') return devices();
  std::vector<Device> chosen;
  std::istringstream list(selectors);
  for (std::string selector; std::getline(list, selector, ',');) chosen.emplace_back(selector);
  return chosen;
}

/// The kernels of tests/api/kernels.cl, compiled once.
inline InputBundle kernels() {
  static const InputBundle bundle = load("tests/api/kernels.cl", {{"-cl-std=CL2.0"}});
  return bundle;
}

/// Matches a callable that throws `code` with `text` in its message.
inline auto fails(errc code, const std::string& text) {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code),
                     testing::Property(&Error::what, testing::HasSubstr(text))));
}

class DeviceTest : public testing::TestWithParam<Device> {
protected:
  void TearDown() override { queue.wait(); }

  Kernel kernel(std::string_view name, const InputBundle& input = kernels()) const {
    return input.build(device).get_kernel(name);
  }

  template <class T> Memory upload(const std::vector<T>& values) const {
    Memory memory = queue.allocate(values.size() * sizeof(T));
    queue.copy(memory, std::as_bytes(std::span(values))).wait();
    return memory;
  }

  template <class T> std::vector<T> download(const Memory& memory) const {
    std::vector<T> values(memory.size() / sizeof(T));
    queue.copy(std::as_writable_bytes(std::span(values)), memory).wait();
    return values;
  }

  Memory zeros(std::size_t count) const { return upload(std::vector<int>(count)); }

  const Device device = GetParam();
  const Queue queue{device};
};

inline std::string device_label(const testing::TestParamInfo<Device>& parameter) {
  std::string label = parameter.param.info().id;
  std::ranges::replace(label, ':', '_');
  return label;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Suite` is being declared.
#define SPECFOLD_DEVICE_SUITE(Suite)                                                               \
  class Suite : public DeviceTest {};                                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(chosen_devices()), device_label)
// NOLINTEND(bugprone-macro-parentheses)

} // namespace test
} // namespace specfold
