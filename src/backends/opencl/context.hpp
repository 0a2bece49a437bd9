#pragma once

#include "backends/opencl/memory.hpp"

#include <array>
#include <csignal>

namespace specfold::backend::opencl {

/// A device that is in use.
struct Context {
  Context(cl_device_id device, MemoryApi api);

  cl_device_id device;
  Owned<cl_context> handle;
  std::unique_ptr<Heap> heap;
};

/// Drivers install signal handlers of their own, or their LLVM's, as they start. This puts the
/// host's back.
class KeepSignalHandlers {
public:
  KeepSignalHandlers();
  KeepSignalHandlers(const KeepSignalHandlers&) = delete;
  KeepSignalHandlers& operator=(const KeepSignalHandlers&) = delete;
  ~KeepSignalHandlers();

private:
  std::array<struct sigaction, NSIG> saved_{};
};

} // namespace specfold::backend::opencl
