#include "backends/opencl/context.hpp"

#include "backends/opencl/host_state.hpp"

namespace specfold::backend::opencl {

Context::Context(cl_device_id device, MemoryApi api) : device(device) {
  const KeepHostState host;
  handle.reset(
      create("create a context", cl().CreateContext, nullptr, 1, &device, nullptr, nullptr));
  heap = Heap::make(api, device, handle.get());
}

} // namespace specfold::backend::opencl
