#include "backends/opencl/context.hpp"

namespace specfold::backend::opencl {

Context::Context(cl_device_id device, MemoryApi api) : device(device) {
  const KeepSignalHandlers handlers;
  handle.reset(
      create("create a context", cl().CreateContext, nullptr, 1, &device, nullptr, nullptr));
  heap = Heap::make(api, device, handle.get());
}

KeepSignalHandlers::KeepSignalHandlers() {
  for (int signal = 1; signal < NSIG; ++signal) sigaction(signal, nullptr, &saved_[signal]);
}

KeepSignalHandlers::~KeepSignalHandlers() {
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction now{};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler != saved_[signal].sa_handler) sigaction(signal, &saved_[signal], nullptr);
  }
}

} // namespace specfold::backend::opencl
