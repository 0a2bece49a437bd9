// cl_intel_unified_shared_memory, by its specification.

#include "usm.hpp"

#include <algorithm>
#include <future>
#include <numeric>
#include <utility>

namespace specfold::test {
namespace {

class Usm : public UsmTest {
protected:
  template <class T> T ask(const void* address, cl_mem_info_intel name) const {
    return query<T>(clGetMemAllocInfoINTEL, context, address, name);
  }

  cl_int fill(void* start, const void* pattern, size_t width, size_t size) const {
    return clEnqueueMemFillINTEL(queue, start, pattern, width, size, 0, nullptr, nullptr);
  }

  /// It counts at `target`, which it finds in memory.
  cl_kernel slow_kernel_through(int* target) {
    cl_kernel k = kernel("typedef struct { global volatile int* to; } Link;"
                         "kernel void k(global Link* link) {"
                         "  for (int i = 0; i < 100000; ++i) *link->to += 1; }");
    int** link = allocate<int*>(1);
    EXPECT_OK(copy(static_cast<void*>(link), static_cast<void*>(&target), sizeof target));
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, static_cast<void*>(link)));
    return k;
  }
};

INSTANTIATE_TEST_SUITE_P(, Usm, testing::ValuesIn(all_devices()), device_label);

TEST_P(Usm, AnyByteOfAnAllocationDescribesIt) {
  for (const auto kind : kinds) {
    char* start = allocate<char>(100, kind);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % sizeof(cl_long16), 0);
    EXPECT_EQ(ask<cl_uint>(start + 99, CL_MEM_ALLOC_TYPE_INTEL), kind);
    EXPECT_EQ(ask<void*>(start + 99, CL_MEM_ALLOC_BASE_PTR_INTEL), start);
    EXPECT_EQ(ask<size_t>(start + 99, CL_MEM_ALLOC_SIZE_INTEL), 100);
    EXPECT_EQ(ask<cl_device_id>(start, CL_MEM_ALLOC_DEVICE_INTEL),
              kind == CL_MEM_TYPE_HOST_INTEL ? nullptr : device);
    EXPECT_EQ(ask<cl_uint>(start + 100, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
  }
  const std::array<cl_mem_properties_intel, 3> placed{CL_MEM_ALLOC_FLAGS_INTEL,
                                                      CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL};
  void* anyones = clSharedMemAllocINTEL(context, nullptr, placed.data(), 8, 0, nullptr);
  EXPECT_EQ(ask<cl_device_id>(anyones, CL_MEM_ALLOC_DEVICE_INTEL), nullptr);
  EXPECT_EQ(ask<cl_bitfield>(anyones, CL_MEM_ALLOC_FLAGS_INTEL), placed[1]);
  EXPECT_OK(clMemFreeINTEL(context, anyones));
}

TEST_P(Usm, AnAllocationMayBeAlignedToPages) {
  for (const auto kind : kinds) {
    void* start = try_allocate(kind, 1, 1 << 16, nullptr, nullptr);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(start) % (1 << 16), 0);
    EXPECT_EQ(ask<size_t>(start, CL_MEM_ALLOC_SIZE_INTEL), 1);
    EXPECT_OK(clMemFreeINTEL(context, start));
  }
}

TEST_P(Usm, OtherMemoryIsUnknownAndCannotBeFreed) {
  cl_context other = make_context({device});
  void* others = clHostMemAllocINTEL(other, nullptr, 8, 0, nullptr);
  void* svm = clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 0);
  void* freed = try_allocate(CL_MEM_TYPE_DEVICE_INTEL, 8, 0, nullptr, nullptr);
  EXPECT_EQ(clMemFreeINTEL(context, static_cast<char*>(freed) + 1), CL_INVALID_VALUE);
  EXPECT_OK(clMemFreeINTEL(context, freed));
  for (void* address : {others, svm, freed, static_cast<void*>(&other)}) {
    EXPECT_EQ(ask<cl_uint>(address, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);
    EXPECT_EQ(ask<void*>(address, CL_MEM_ALLOC_BASE_PTR_INTEL), nullptr);
    EXPECT_EQ(ask<size_t>(address, CL_MEM_ALLOC_SIZE_INTEL), 0);
    EXPECT_EQ(clMemBlockingFreeINTEL(context, address), CL_INVALID_VALUE);
  }
  EXPECT_OK(clMemFreeINTEL(context, nullptr));
  EXPECT_OK(clMemFreeINTEL(other, others));
  clSVMFree(context, svm);
}

TEST_P(Usm, ABadAllocationHasItsCode) {
  const auto most = query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  for (const auto kind : kinds) {
    const auto code_of = [&](size_t size, cl_uint alignment,
                             std::array<cl_mem_properties_intel, 5> properties = {}) {
      cl_int code = CL_SUCCESS;
      EXPECT_EQ(try_allocate(kind, size, alignment, properties.data(), &code), nullptr);
      return code;
    };
    constexpr cl_mem_properties_intel flags = CL_MEM_ALLOC_FLAGS_INTEL;
    constexpr cl_mem_properties_intel on_host = CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    EXPECT_EQ(code_of(0, 0), CL_INVALID_BUFFER_SIZE);
    EXPECT_EQ(code_of(most + 1, 0), CL_INVALID_BUFFER_SIZE);
    EXPECT_EQ(code_of(8, 3), CL_INVALID_VALUE);
    EXPECT_EQ(code_of(8, 0, {1, 1}), CL_INVALID_PROPERTY);
    EXPECT_EQ(code_of(8, 0, {flags, 0, flags, 0}), CL_INVALID_PROPERTY);
    EXPECT_EQ(code_of(8, 0, {flags, on_host | CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL}),
              CL_INVALID_PROPERTY);
    if (kind != CL_MEM_TYPE_SHARED_INTEL)
      EXPECT_EQ(code_of(8, 0, {flags, on_host}), CL_INVALID_PROPERTY);
  }
}

TEST_P(Usm, BytesCopyBetweenAllKinds) {
  const Ints values{1, 2, 3, 4};
  for (const auto from_kind : kinds) {
    for (const auto to_kind : kinds) {
      int* from = allocate(4, from_kind);
      int* to = allocate(4, to_kind);
      EXPECT_OK(copy(from, values.data(), 16));
      EXPECT_OK(clEnqueueMemsetINTEL(queue, to, -1, 16, 0, nullptr, nullptr));
      EXPECT_OK(copy(to + 1, from + 2, 8));
      EXPECT_EQ(read(to, 4), (Ints{-1, 3, 4, -1}));
      EXPECT_EQ(copy(to + 1, to, 8), CL_MEM_COPY_OVERLAP);
      EXPECT_EQ(copy(to + 1, from, 16), CL_INVALID_VALUE);
      EXPECT_EQ(copy(nullptr, from, 4), CL_INVALID_VALUE);
    }
  }
  EXPECT_EQ(read(values.data(), 4), values);
}

TEST_P(Usm, PatternsOfEveryWidthFillExactlyTheirRegion) {
  std::array<char, 256> pattern{};
  std::iota(pattern.begin(), pattern.begin() + 127, 1);
  for (const auto kind : kinds) {
    char* start = allocate<char>(1024, kind);
    for (size_t width = 1; width <= 128; width *= 2) {
      std::vector<char> expected(1024);
      EXPECT_OK(copy(start, expected.data(), 1024));
      EXPECT_OK(fill(start + width, pattern.data(), width, 5 * width));
      for (size_t at = width; at < 6 * width; ++at) expected[at] = pattern[at % width];
      EXPECT_EQ(read(start, 1024), expected) << width;
    }
    EXPECT_EQ(fill(start, pattern.data(), 3, 6), CL_INVALID_VALUE);
    EXPECT_EQ(fill(start, pattern.data(), 256, 256), CL_INVALID_VALUE);
    EXPECT_EQ(fill(start + 2, pattern.data(), 4, 8), CL_INVALID_VALUE);
    EXPECT_EQ(fill(start, pattern.data(), 4, 6), CL_INVALID_VALUE);
    EXPECT_EQ(fill(start, pattern.data(), 4, 1028), CL_INVALID_VALUE);
  }
}

TEST_P(Usm, AStoredPointerMayAliasAnArgument) {
  cl_kernel k = kernel("typedef struct { global int* to; } Link;"
                       "kernel void k(global int* p, global Link* link) {"
                       "  p[0] = 1; *link->to = 2; p[1] = p[0]; }");
  const cl_bool yes = CL_TRUE;
  for (const cl_kernel_exec_info name : {CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL,
                                         CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL})
    EXPECT_OK(clSetKernelExecInfo(k, name, sizeof yes, &yes));
  for (const auto kind : kinds) {
    int* values = allocate(2, kind);
    int** link = allocate<int*>(1, CL_MEM_TYPE_SHARED_INTEL);
    *link = values;
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, values));
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 1, static_cast<void*>(link)));
    EXPECT_OK(launch(k, 1));
    EXPECT_EQ(read(values, 2), (Ints{2, 2}));
  }
}

TEST_P(Usm, APointerPastTheEndBelongsToNoNeighbour) {
  cl_kernel k = kernel("kernel void k(global int* begin, global int* end, int last) {"
                       "  begin[last] = 1; end[-1] = 2; begin[0] = begin[last]; }");
  constexpr int count = 1024; // A GPU's driver puts such blocks end to end.
  std::array<int*, 8> starts{};
  std::ranges::generate(starts, [&] { return allocate(count); });
  for (int* start : starts) {
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, start));
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 1, start + count));
    EXPECT_OK(set(k, 2, count - 1));
    EXPECT_OK(launch(k, 1));
    EXPECT_EQ(read(start, 1), Ints{2});
  }
}

TEST_P(Usm, AnUnusedArgumentMayPointAnywhere) {
  cl_kernel k = kernel("kernel void k(global int* p, global int* q, int n) { *p = n ? *q : 7; }");
  const int on_the_stack = 0;
  EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 1, &on_the_stack));
  EXPECT_EQ(clSetKernelArgMemPointerINTEL(k, 2, nullptr), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(clSetKernelArgMemPointerINTEL(k, 3, nullptr), CL_INVALID_ARG_INDEX);
  EXPECT_OK(set(k, 2, 0));
  EXPECT_EQ(run(k, 1), Ints{7});
}

TEST_P(Usm, ABlockingFreeWaitsForIndirectUse) {
  auto* target = static_cast<int*>(try_allocate(CL_MEM_TYPE_DEVICE_INTEL, 4, 0, nullptr, nullptr));
  cl_event done = nullptr;
  EXPECT_OK(clEnqueueTask(queue, slow_kernel_through(target), 0, nullptr, &done));
  EXPECT_OK(clMemBlockingFreeINTEL(context, target));
  EXPECT_EQ(
      query<cl_int>(clGetEventInfo, keep(done, clReleaseEvent), CL_EVENT_COMMAND_EXECUTION_STATUS),
      CL_COMPLETE);
}

TEST_P(Usm, FreedBytesOutlastACommandThatWaitsForAUserEvent) {
  // So large that the host would unmap it.
  auto* target =
      static_cast<int*>(try_allocate(CL_MEM_TYPE_DEVICE_INTEL, 8 << 20, 0, nullptr, nullptr));
  cl_event gate = user_event();
  EXPECT_OK(clEnqueueTask(queue, slow_kernel_through(target), 1, &gate, nullptr));
  EXPECT_OK(clMemBlockingFreeINTEL(context, target));
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(clFinish(queue));
}

TEST_P(Usm, ACallbackMayFreeAndBlock) {
  std::packaged_task<cl_int()> task(
      [this, start = try_allocate(CL_MEM_TYPE_HOST_INTEL, 4, 0, nullptr, nullptr)] {
        return clMemBlockingFreeINTEL(context, start);
      });
  std::future<cl_int> code = task.get_future();
  cl_event gate = user_event();
  const auto call = [](cl_event, cl_int, void* what) {
    std::exchange(*static_cast<decltype(task)*>(what), {})();
  };
  EXPECT_OK(clSetEventCallback(gate, CL_COMPLETE, call, &task));
  EXPECT_OK(clEnqueueTask(queue, slow_kernel_through(allocate(1)), 1, &gate, nullptr));
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(code.get());
}

TEST_P(Usm, HintsAreCommands) {
  int* start = allocate(4, CL_MEM_TYPE_SHARED_INTEL);
  const auto type_of = [&](cl_event event) {
    return query<cl_command_type>(clGetEventInfo, keep(event, clReleaseEvent),
                                  CL_EVENT_COMMAND_TYPE);
  };
  cl_event event = nullptr;
  EXPECT_OK(clEnqueueMigrateMemINTEL(queue, start, 16, 0, 0, nullptr, &event));
  EXPECT_EQ(type_of(event), CL_COMMAND_MIGRATEMEM_INTEL);
  EXPECT_OK(clEnqueueMemAdviseINTEL(queue, start, 16, 0, 0, nullptr, &event));
  EXPECT_EQ(type_of(event), CL_COMMAND_MEMADVISE_INTEL);
  EXPECT_EQ(clEnqueueMigrateMemINTEL(queue, start, 16, 64, 0, nullptr, nullptr), CL_INVALID_VALUE);
}

TEST_P(Usm, ABufferIsReadIntoAndWrittenFromDeviceMemory) {
  cl_mem buffer = upload({1, 2, 3});
  int* values = on_device({4, 5, 6});
  EXPECT_OK(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 4, values, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 4, 8, values, 0, nullptr, nullptr));
  EXPECT_EQ(download(buffer), (Ints{1, 1, 5}));
}

TEST_P(Usm, EveryDeviceOfAContextReachesHostAndSharedMemory) {
  const std::vector<cl_device_id> devices = all_devices();
  context = make_context(devices);
  cl_kernel k = kernel("kernel void k(global int* p) { *p += 1; }");
  for (const auto kind : {CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_SHARED_INTEL}) {
    int* count = allocate(1, kind);
    *count = 0;
    EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, count));
    for (cl_device_id user : devices) {
      queue = keep(clCreateCommandQueue(context, user, 0, nullptr), clReleaseCommandQueue);
      EXPECT_OK(launch(k, 1));
      EXPECT_OK(clFinish(queue));
    }
    EXPECT_EQ(*count, devices.size());
  }
}

} // namespace
} // namespace specfold::test
