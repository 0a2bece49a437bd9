#pragma once

#include "../api/device_test.hpp"

namespace specfold::test {

/// tests/capi/kernels.cl, compiled once.
inline const Bytes& c_kernels() {
  static const Bytes binary = to_spirv(load("tests/capi/kernels.cl")).front().binary;
  return binary;
}

struct Pair {
  int wide;
  char narrow;
};

/// Releases handles when the test ends, oldest first: no order may matter.
class Handles {
public:
  Handles() = default;
  Handles(const Handles&) = delete;
  Handles& operator=(const Handles&) = delete;
  ~Handles() {
    for (auto& handle : handles_) handle.reset();
  }

  template <class T> T* keep(T* handle, void (*release)(T*)) {
    handles_.emplace_back(handle, release);
    return handle;
  }

private:
  std::vector<std::shared_ptr<const void>> handles_;
};

} // namespace specfold::test
