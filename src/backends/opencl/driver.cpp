#include "backends/opencl/driver.hpp"

#include "support/fail.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace specfold::backend::opencl {
namespace {

Functions open_loader() {
  void* loader = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
  if (loader == nullptr) fail(errc::platform, "there is no OpenCL loader: {}", dlerror());
  const auto find = [&](const char* name) {
    void* function = dlsym(loader, name);
    if (function == nullptr) fail(errc::platform, "libOpenCL.so.1 is too old: it lacks {}", name);
    return function;
  };
  Functions functions;
#define SPECFOLD_FIND(name)                                                                        \
  functions.name = reinterpret_cast<decltype(&cl##name)>(find("cl" #name));
  SPECFOLD_OPENCL_FUNCTIONS(SPECFOLD_FIND)
#undef SPECFOLD_FIND
  return functions;
}

std::pair<errc, std::string> interpret(cl_int status) {
  switch (status) {
#define SPECFOLD_STATUS(name, code)                                                                \
  case name: return {errc::code, #name};
    SPECFOLD_STATUS(CL_BUILD_PROGRAM_FAILURE, build)
    SPECFOLD_STATUS(CL_COMPILER_NOT_AVAILABLE, build)
    SPECFOLD_STATUS(CL_DEVICE_NOT_AVAILABLE, platform)
    SPECFOLD_STATUS(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, event)
    SPECFOLD_STATUS(CL_INVALID_ARG_SIZE, kernel_argument)
    SPECFOLD_STATUS(CL_INVALID_ARG_VALUE, kernel_argument)
    SPECFOLD_STATUS(CL_INVALID_BINARY, build)
    SPECFOLD_STATUS(CL_INVALID_BUFFER_SIZE, memory_allocation)
    SPECFOLD_STATUS(CL_INVALID_COMMAND_QUEUE, runtime)
    SPECFOLD_STATUS(CL_INVALID_GLOBAL_OFFSET, nd_range)
    SPECFOLD_STATUS(CL_INVALID_GLOBAL_WORK_SIZE, nd_range)
    SPECFOLD_STATUS(CL_INVALID_KERNEL_ARGS, kernel_argument)
    SPECFOLD_STATUS(CL_INVALID_KERNEL_NAME, build)
    SPECFOLD_STATUS(CL_INVALID_OPERATION, runtime)
    SPECFOLD_STATUS(CL_INVALID_PROGRAM_EXECUTABLE, build)
    SPECFOLD_STATUS(CL_INVALID_VALUE, runtime)
    SPECFOLD_STATUS(CL_INVALID_WORK_GROUP_SIZE, nd_range)
    SPECFOLD_STATUS(CL_INVALID_WORK_ITEM_SIZE, nd_range)
    SPECFOLD_STATUS(CL_MEM_OBJECT_ALLOCATION_FAILURE, memory_allocation)
    SPECFOLD_STATUS(CL_OUT_OF_HOST_MEMORY, memory_allocation)
    SPECFOLD_STATUS(CL_OUT_OF_RESOURCES, memory_allocation)
#undef SPECFOLD_STATUS
  default: return {errc::runtime, fmt::format("error {}", status)};
  }
}

} // namespace

const Functions& cl() {
  static const Functions functions = open_loader();
  return functions;
}

std::vector<Unavailable> broken_drivers() {
  const char* chosen = std::getenv("OCL_ICD_VENDORS");
  std::vector<Unavailable> broken;
  std::error_code error;
  for (std::filesystem::directory_iterator next(
           chosen != nullptr && *chosen != '\0' ? chosen : "/etc/OpenCL/vendors", error);
       next != end(next); next.increment(error)) {
    std::string library;
    if (next->path().extension() == ".icd" && std::getline(std::ifstream(next->path()), library) &&
        dlopen(library.c_str(), RTLD_LAZY | RTLD_LOCAL) == nullptr)
      broken.push_back({fmt::format("opencl ({})", next->path().string()), dlerror()});
  }
  return broken;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  const auto [code, name] = interpret(status);
  fail(code, "OpenCL could not {}: {}", action, name);
}

} // namespace specfold::backend::opencl
