#pragma once

#include "backends/opencl/memory.hpp"

namespace specfold::backend::opencl {

/// A device that is in use.
struct Context {
  Context(cl_device_id device, MemoryApi api);

  cl_device_id device;
  Owned<cl_context> handle;
  std::unique_ptr<Heap> heap;
};

} // namespace specfold::backend::opencl
