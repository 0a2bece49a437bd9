#pragma once

// OpenCL's C interface, from a loader that is opened at run time.

#include "specfold/device.hpp"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace specfold::backend::opencl {

// clang-format off
#define SPECFOLD_OPENCL_FUNCTIONS(X)                                                               \
  X(BuildProgram) X(CreateCommandQueueWithProperties) X(CreateContext) X(CreateKernel)             \
  X(CreateProgramWithBinary) X(CreateProgramWithIL)                                                \
  X(EnqueueBarrierWithWaitList) X(EnqueueMarkerWithWaitList) X(EnqueueNDRangeKernel)               \
  X(EnqueueSVMMemFill) X(EnqueueSVMMemcpy) X(Finish) X(Flush) X(GetDeviceIDs) X(GetDeviceInfo)     \
  X(GetEventInfo) X(GetEventProfilingInfo) X(GetExtensionFunctionAddressForPlatform)               \
  X(GetKernelSubGroupInfo) X(GetKernelWorkGroupInfo) X(GetPlatformIDs) X(GetPlatformInfo)          \
  X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) X(ReleaseContext)                \
  X(ReleaseEvent) X(ReleaseKernel) X(ReleaseProgram) X(SVMAlloc) X(SVMFree) X(SetKernelArg)        \
  X(SetKernelArgSVMPointer) X(SetKernelExecInfo) X(SetEventCallback) X(WaitForEvents)
// clang-format on

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is being declared.
#define SPECFOLD_DECLARE(name) decltype(&cl##name) name = nullptr;
  SPECFOLD_OPENCL_FUNCTIONS(SPECFOLD_DECLARE)
#undef SPECFOLD_DECLARE
};

/// Throws `errc::platform` when there is no loader, or it is older than OpenCL 2.1.
const Functions& cl();

/// The drivers that are registered with the loader but cannot be opened. It skips them silently.
std::vector<Unavailable> broken_drivers();

/// Unless `status` is success, throws "OpenCL could not `action`" with the status's name.
void check(cl_int status, std::string_view action);

/// Calls a function that reports its status through its last parameter.
template <class Function, class... Arguments>
auto create(std::string_view action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* created = function(arguments..., &status);
  check(status, action);
  return created;
}

/// Calls a `clGet...Info` function. A question that the driver cannot answer gives zero or nothing.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  T answer{};
  if constexpr (std::is_class_v<T>) {
    std::size_t bytes = 0;
    if (function(arguments..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
    answer.resize(bytes / sizeof(typename T::value_type));
    if (function(arguments..., bytes, answer.data(), nullptr) != CL_SUCCESS) return {};
    if constexpr (std::is_same_v<T, std::string>)
      answer.resize(answer.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  } else if (function(arguments..., sizeof(T), &answer, nullptr) != CL_SUCCESS) {
    return {};
  }
  return answer;
}

struct Release {
  void operator()(cl_command_queue queue) const { cl().ReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { cl().ReleaseContext(context); }
  void operator()(cl_event event) const { cl().ReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { cl().ReleaseKernel(kernel); }
  void operator()(cl_program program) const { cl().ReleaseProgram(program); }
};

template <class Handle> using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

} // namespace specfold::backend::opencl
