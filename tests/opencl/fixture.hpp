#pragma once

// The fixture of the driver's tests. They go through the system's loader, on each of our devices.

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#define EXPECT_OK(call) EXPECT_EQ(call, CL_SUCCESS)

namespace specfold::test {

using Ints = std::vector<int>;

/// The answer to a `clGet*Info` call, as a list.
template <class T, class Function, class... Arguments>
std::vector<T> list(Function function, Arguments... arguments) {
  size_t size = 0;
  EXPECT_OK(function(arguments..., 0, nullptr, &size));
  std::vector<T> values(size / sizeof(T));
  EXPECT_OK(function(arguments..., size, values.data(), nullptr));
  return values;
}

template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  if constexpr (std::is_same_v<T, std::string>)
    return list<char>(function, arguments...).data();
  else
    return list<T>(function, arguments...).at(0);
}

inline std::filesystem::path driver_path() {
  return std::filesystem::canonical("/proc/self/exe").parent_path() /
         "../lib/libspecfold_opencl.so";
}

inline std::vector<cl_device_id> all_devices() {
  setenv("OCL_ICD_VENDORS", driver_path().c_str(), 1);
  setenv("SPECFOLD_CACHE", "off", 1);
  cl_platform_id platform = nullptr;
  std::vector<cl_device_id> devices(64);
  cl_uint count = 0;
  clGetPlatformIDs(1, &platform, nullptr);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, devices.size(), devices.data(), &count);
  devices.resize(count);
  return devices;
}

/// An extension's entry point, which the loader does not export.
template <class Function> Function entry_point(const char* name) {
  cl_platform_id platform = nullptr;
  clGetPlatformIDs(1, &platform, nullptr);
  return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
}

class DriverTest : public testing::TestWithParam<cl_device_id> {
protected:
  ~DriverTest() override {
    for (const auto& release : releases_) EXPECT_OK(release()); // Oldest first: any order works.
  }

  template <class Handle> Handle keep(Handle handle, cl_int (*release)(Handle)) {
    EXPECT_NE(handle, nullptr) << (heard.empty() ? "" : heard.back());
    if (handle != nullptr) releases_.emplace_back([=] { return release(handle); });
    return handle;
  }

  cl_context make_context(const std::vector<cl_device_id>& devices) {
    const auto hear = [](const char* sentence, const void*, size_t, void* to) {
      static_cast<std::vector<std::string>*>(to)->emplace_back(sentence);
    };
    return keep(clCreateContext(nullptr, devices.size(), devices.data(), hear, &heard, nullptr),
                clReleaseContext);
  }

  cl_command_queue make_queue(cl_command_queue_properties flags = 0) {
    return keep(clCreateCommandQueue(context, device, flags, nullptr), clReleaseCommandQueue);
  }

  static std::string binary_of(cl_program program) {
    std::string binary(query<size_t>(clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
    char* to = binary.data();
    EXPECT_OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof to, static_cast<void*>(&to),
                               nullptr));
    return binary;
  }

  cl_program from_source(const char* source) {
    return keep(clCreateProgramWithSource(context, 1, &source, nullptr, nullptr), clReleaseProgram);
  }

  cl_kernel kernel_of(cl_program program) {
    return keep(clCreateKernel(program, "k", nullptr), clReleaseKernel);
  }

  cl_program built(cl_program program, const char* options = nullptr) {
    EXPECT_OK(clBuildProgram(program, 0, nullptr, options, nullptr, nullptr)) << heard.back();
    return program;
  }

  /// The kernel `k` of `source`.
  cl_kernel kernel(const char* source, const char* options = nullptr) {
    return kernel_of(built(from_source(source), options));
  }

  cl_mem upload(Ints values, cl_mem_flags flags = 0) {
    return keep(clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, values.size() * sizeof(int),
                               values.data(), nullptr),
                clReleaseMemObject);
  }

  Ints download(cl_mem buffer) const {
    const auto size = query<size_t>(clGetMemObjectInfo, buffer, CL_MEM_SIZE);
    Ints values(size / sizeof(int));
    EXPECT_OK(
        clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, values.data(), 0, nullptr, nullptr));
    return values;
  }

  cl_event user_event() { return keep(clCreateUserEvent(context, nullptr), clReleaseEvent); }

  template <class T> static cl_int set(cl_kernel kernel, cl_uint index, const T& value) {
    return clSetKernelArg(kernel, index, sizeof(T), static_cast<const void*>(&value));
  }

  cl_int launch(cl_kernel kernel, size_t global, size_t local = 0) const {
    return clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &global, local != 0 ? &local : nullptr,
                                  0, nullptr, nullptr);
  }

  /// Runs a kernel whose first parameter is its output.
  Ints run(cl_kernel kernel, size_t count, size_t local = 0) {
    cl_mem out = upload(Ints(count));
    EXPECT_OK(set(kernel, 0, out));
    EXPECT_OK(launch(kernel, count, local)) << heard.back();
    return download(out);
  }

private:
  std::vector<std::function<cl_int()>> releases_;

protected:
  std::vector<std::string> heard; ///< By the context's callback.
  cl_device_id device = GetParam();
  const bool is_cpu =
      query<cl_device_type>(clGetDeviceInfo, device, CL_DEVICE_TYPE) == CL_DEVICE_TYPE_CPU;
  cl_context context = make_context({device});
  cl_command_queue queue = make_queue();
};

inline std::string device_label(const testing::TestParamInfo<cl_device_id>& parameter) {
  const auto type = query<cl_device_type>(clGetDeviceInfo, parameter.param, CL_DEVICE_TYPE);
  return type == CL_DEVICE_TYPE_CPU ? "cpu" : "cuda_" + std::to_string(parameter.index);
}

// NOLINTBEGIN(bugprone-macro-parentheses): `Suite` is being declared.
#define SPECFOLD_DRIVER_SUITE(Suite)                                                               \
  class Suite : public DriverTest {};                                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::ValuesIn(all_devices()), device_label)
// NOLINTEND(bugprone-macro-parentheses)

} // namespace specfold::test
