#pragma once

// The fixture of the tests that use unified shared memory, as DPC++ does.

#include "fixture.hpp"

#include <specfold/toolchain.hpp>

#include <unistd.h>

#include <array>
#include <fstream>

namespace specfold::test {

#define ENTRY_POINT(name) const name##_fn name = entry_point<name##_fn>(#name)

class UsmTest : public DriverTest {
protected:
  static constexpr auto kinds = std::to_array<cl_unified_shared_memory_type_intel>(
      {CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL});

  ~UsmTest() override {
    for (void* start : allocations_) EXPECT_OK(clMemBlockingFreeINTEL(context, start));
  }

  void* try_allocate(cl_unified_shared_memory_type_intel kind, size_t size, cl_uint alignment,
                     const cl_mem_properties_intel* properties, cl_int* code) const {
    if (kind == CL_MEM_TYPE_HOST_INTEL)
      return clHostMemAllocINTEL(context, properties, size, alignment, code);
    return (kind == CL_MEM_TYPE_DEVICE_INTEL ? clDeviceMemAllocINTEL : clSharedMemAllocINTEL)(
        context, device, properties, size, alignment, code);
  }

  /// It is freed with the fixture.
  template <class T = int>
  T* allocate(size_t count, cl_unified_shared_memory_type_intel kind = CL_MEM_TYPE_DEVICE_INTEL) {
    return static_cast<T*>(
        allocations_.emplace_back(try_allocate(kind, count * sizeof(T), 0, nullptr, nullptr)));
  }

  cl_int copy(void* to, const void* from, size_t bytes) const {
    return clEnqueueMemcpyINTEL(queue, CL_TRUE, to, from, bytes, 0, nullptr, nullptr);
  }

  int* on_device(const Ints& values) {
    int* start = allocate(values.size());
    EXPECT_OK(copy(start, values.data(), values.size() * sizeof(int)));
    return start;
  }

  template <class T> std::vector<T> read(const T* start, size_t count) const {
    std::vector<T> values(count);
    EXPECT_OK(copy(values.data(), start, count * sizeof(T)));
    return values;
  }

  cl_program from_assembly(const char* text) {
    const std::string path = testing::TempDir() + std::to_string(getpid()) + ".spvasm";
    std::ofstream(path) << text;
    const Bytes spirv = to_spirv(load(path)).front().binary;
    std::filesystem::remove(path);
    return keep(clCreateProgramWithIL(context, spirv.data(), spirv.size(), nullptr),
                clReleaseProgram);
  }

  // NOLINTBEGIN(readability-identifier-naming)
  ENTRY_POINT(clHostMemAllocINTEL);
  ENTRY_POINT(clDeviceMemAllocINTEL);
  ENTRY_POINT(clSharedMemAllocINTEL);
  ENTRY_POINT(clMemFreeINTEL);
  ENTRY_POINT(clMemBlockingFreeINTEL);
  ENTRY_POINT(clGetMemAllocInfoINTEL);
  ENTRY_POINT(clSetKernelArgMemPointerINTEL);
  ENTRY_POINT(clEnqueueMemcpyINTEL);
  ENTRY_POINT(clEnqueueMemFillINTEL);
  ENTRY_POINT(clEnqueueMemsetINTEL);
  ENTRY_POINT(clEnqueueMigrateMemINTEL);
  ENTRY_POINT(clEnqueueMemAdviseINTEL);
  // NOLINTEND(readability-identifier-naming)

private:
  std::vector<void*> allocations_;
};

#undef ENTRY_POINT

} // namespace specfold::test
