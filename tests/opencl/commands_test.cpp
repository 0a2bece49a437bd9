// Queues, events, buffers and shared virtual memory.

#include "fixture.hpp"

#include <array>
#include <atomic>
#include <future>
#include <numeric>

namespace specfold::test {
namespace {

SPECFOLD_DRIVER_SUITE(Commands);

constexpr const char* increment = "kernel void k(global int* p) { p[get_global_id(0)] += 1; }";

cl_int status_of(cl_event event) {
  return query<cl_int>(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

cl_event fill_after(cl_command_queue queue, cl_mem buffer, int value, cl_event cause) {
  cl_event event = nullptr;
  EXPECT_OK(clEnqueueFillBuffer(queue, buffer, &value, 4, 0, 4, cause != nullptr ? 1 : 0,
                                cause != nullptr ? &cause : nullptr, &event));
  return event;
}

TEST_P(Commands, AReleasedQueueNeitherWaitsNorDropsItsWork) {
  cl_command_queue own = clCreateCommandQueue(context, device, 0, nullptr);
  cl_mem buffer = upload({0});
  cl_event gate = user_event();
  EXPECT_OK(clReleaseEvent(fill_after(own, buffer, 5, gate)));
  std::promise<void> ended;
  cl_event last = fill_after(own, buffer, 6, nullptr);
  const auto tell = [](cl_event, cl_int, void* to) {
    static_cast<std::promise<void>*>(to)->set_value();
  };
  EXPECT_OK(clSetEventCallback(last, CL_COMPLETE, tell, &ended));
  EXPECT_OK(clReleaseEvent(last));
  EXPECT_OK(clReleaseCommandQueue(own));
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  ended.get_future().wait();
  EXPECT_EQ(download(buffer), Ints{6});
}

TEST_P(Commands, ARunningCommandIsAnnouncedBeforeItEnds) {
  if (!is_cpu) GTEST_SKIP() << "only the CPU shares atomics with the host";
  // Each command goes on until its callback has come.
  cl_kernel k = kernel("kernel void k(global atomic_int* told) { while (!atomic_load(told)) {} }",
                       "-cl-std=CL3.0");
  const auto native = [](void* told) { (*static_cast<std::atomic<int>**>(told))->wait(0); };
  const auto tell = [](cl_event, cl_int status, void* told) {
    EXPECT_EQ(status, CL_RUNNING);
    *static_cast<std::atomic<int>*>(told) = 1;
    static_cast<std::atomic<int>*>(told)->notify_one();
  };
  static std::array<std::atomic<int>, 4> flags;
  for (std::size_t turn = 0; turn < flags.size(); ++turn) {
    std::atomic<int>* told = &flags.at(turn);
    *told = 0;
    cl_event gate = user_event();
    cl_event event = nullptr;
    const bool is_held = turn % 2 == 0;
    if (!is_held) EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    EXPECT_OK(clSetKernelArgSVMPointer(k, 0, told));
    EXPECT_OK(turn < 2 ? clEnqueueNativeKernel(queue, native, static_cast<void*>(&told),
                                               sizeof(void*), 0, nullptr, nullptr, 1, &gate, &event)
                       : clEnqueueTask(queue, k, 1, &gate, &event));
    EXPECT_OK(clSetEventCallback(keep(event, clReleaseEvent), CL_RUNNING, tell, told));
    if (is_held) {
      EXPECT_EQ(*told, 0);
      EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    EXPECT_OK(clFinish(queue));
  }
}

TEST_P(Commands, AFailedUserEventCallsOffItsDependants) {
  cl_mem buffer = upload({1});
  cl_event gate = user_event();
  cl_event fill = keep(fill_after(queue, buffer, 2, gate), clReleaseEvent);
  EXPECT_EQ(status_of(fill), CL_QUEUED);
  EXPECT_OK(clSetUserEventStatus(gate, -77));
  EXPECT_EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
  EXPECT_EQ(clWaitForEvents(1, &fill), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(status_of(gate), -77);
  EXPECT_LT(status_of(fill), 0);
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(download(buffer), Ints{1});
}

TEST_P(Commands, OutOfOrderAHeldCommandHoldsUpNoOther) {
  queue = make_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem held = upload({0});
  cl_mem other = upload({0});
  cl_event gate = user_event();
  keep(fill_after(queue, held, 1, gate), clReleaseEvent);
  cl_event event = nullptr;
  EXPECT_OK(clEnqueueMigrateMemObjects(queue, 1, &other, 0, 0, nullptr, &event));
  cl_event fill = keep(fill_after(queue, other, 2, keep(event, clReleaseEvent)), clReleaseEvent);
  EXPECT_OK(clWaitForEvents(1, &fill));
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(clEnqueueBarrier(queue));
  EXPECT_EQ(download(held), Ints{1});
}

TEST_P(Commands, ProfilingTimesAreInOrderAndOnTheHostsClock) {
  cl_mem buffer = upload({0});
  cl_event untimed = keep(fill_after(queue, buffer, 1, nullptr), clReleaseEvent);
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(clGetEventProfilingInfo(untimed, CL_PROFILING_COMMAND_END, 0, nullptr, nullptr),
            CL_PROFILING_INFO_NOT_AVAILABLE);
  cl_event event =
      keep(fill_after(make_queue(CL_QUEUE_PROFILING_ENABLE), buffer, 1, nullptr), clReleaseEvent);
  EXPECT_OK(clWaitForEvents(1, &event));
  cl_ulong now = 0;
  EXPECT_OK(clGetHostTimer(device, &now));
  cl_ulong earlier = 1;
  for (cl_uint name = CL_PROFILING_COMMAND_QUEUED; name <= CL_PROFILING_COMMAND_COMPLETE; ++name) {
    const auto time = query<cl_ulong>(clGetEventProfilingInfo, event, name);
    EXPECT_LE(std::exchange(earlier, time), time);
  }
  EXPECT_LE(earlier, now);
}

TEST_P(Commands, AHostPointerIsCurrentWhileItIsMapped) {
  Ints host{1, 2, 3};
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 12, host.data(), nullptr);
  cl_kernel k = kernel(increment);
  EXPECT_OK(set(k, 0, buffer));
  EXPECT_OK(launch(k, 3));
  void* mapped =
      clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE, 4, 8, 0, nullptr, nullptr, nullptr);
  EXPECT_EQ(mapped, &host[1]);
  EXPECT_EQ(host[2], 4);
  host[1] = 30;
  EXPECT_OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr));
  EXPECT_EQ(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 12, host.data(), 0, nullptr, nullptr));
  EXPECT_EQ(host, (Ints{2, 30, 4}));
  EXPECT_OK(clReleaseMemObject(buffer));
}

TEST_P(Commands, AHostPointerIsNotFreedUnderACommand) {
  if (!is_cpu) GTEST_SKIP() << "only the CPU works on a host pointer in place";
  int host = 0;
  bool is_freed = false;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, 4, &host, nullptr);
  const auto free_it = [](cl_mem, void* flag) { *static_cast<bool*>(flag) = true; };
  EXPECT_OK(clSetMemObjectDestructorCallback(buffer, free_it, &is_freed));
  cl_kernel k = kernel(increment);
  cl_event gate = user_event();
  EXPECT_OK(set(k, 0, buffer));
  EXPECT_OK(clEnqueueTask(queue, k, 1, &gate, nullptr));
  EXPECT_OK(clReleaseMemObject(buffer));
  EXPECT_FALSE(is_freed);
  EXPECT_EQ(launch(k, 1), CL_INVALID_KERNEL_ARGS);
  EXPECT_OK(clSetUserEventStatus(gate, CL_COMPLETE));
  EXPECT_OK(clFinish(queue));
  EXPECT_EQ(host, 1);
  EXPECT_TRUE(is_freed);
}

TEST_P(Commands, SubBuffersAreAlignedPartsOfTheirParent) {
  cl_mem whole = upload(Ints(34), CL_MEM_HOST_READ_ONLY);
  cl_int code = 0;
  const auto part = [&](cl_mem_flags flags, cl_buffer_region region) {
    return clCreateSubBuffer(whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
  };
  part(0, {4, 4});
  EXPECT_EQ(code, CL_MISALIGNED_SUB_BUFFER_OFFSET);
  part(0, {128, SIZE_MAX});
  EXPECT_EQ(code, CL_INVALID_VALUE);
  part(CL_MEM_HOST_WRITE_ONLY, {0, 4});
  EXPECT_EQ(code, CL_INVALID_VALUE);
  cl_mem tail = keep(part(0, {128, 8}), clReleaseMemObject);
  EXPECT_EQ(clEnqueueWriteBuffer(queue, tail, CL_TRUE, 0, 4, &code, 0, nullptr, nullptr),
            CL_INVALID_OPERATION);
  keep(fill_after(queue, tail, 9, nullptr), clReleaseEvent);
  EXPECT_EQ(download(whole)[32], 9);
  EXPECT_EQ(clEnqueueCopyBuffer(queue, whole, tail, 126, 0, 4, 0, nullptr, nullptr),
            CL_MEM_COPY_OVERLAP);
}

TEST_P(Commands, RectanglesAreCopiedAndChecked) {
  Ints grid(12);
  std::iota(grid.begin(), grid.end(), 0);
  cl_mem buffer = upload(grid);
  Ints out(4);
  const auto read = [&](std::array<size_t, 3> origin, std::array<size_t, 3> region, size_t row) {
    const std::array<size_t, 3> zero{};
    return clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin.data(), zero.data(),
                                   region.data(), row, 0, 0, 0, out.data(), 0, nullptr, nullptr);
  };
  EXPECT_OK(read({4, 1, 0}, {8, 2, 1}, 16));
  EXPECT_EQ(out, (Ints{5, 6, 9, 10}));
  EXPECT_EQ(read({4, 2, 0}, {8, 2, 1}, 16), CL_INVALID_VALUE);
  EXPECT_EQ(read({0, 0, 0}, {8, 0, 1}, 16), CL_INVALID_VALUE);
  EXPECT_EQ(read({0, 0, 0}, {8, 2, 1}, 4), CL_INVALID_VALUE);
  EXPECT_EQ(read({0, size_t{1} << 60, 0}, {8, 2, 1}, 16), CL_INVALID_VALUE);
}

TEST_P(Commands, ABufferStaysWithinItsSharedVirtualMemory) {
  auto* bytes = static_cast<char*>(clSVMAlloc(context, CL_MEM_READ_WRITE, 256, 0));
  for (const cl_mem_flags flags : {CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR}) {
    cl_int status = CL_SUCCESS;
    EXPECT_EQ(clCreateBuffer(context, flags, 129, bytes + 128, &status), nullptr);
    EXPECT_EQ(status, CL_INVALID_BUFFER_SIZE);
    EXPECT_OK(clReleaseMemObject(clCreateBuffer(context, flags, 128, bytes + 128, nullptr)));
  }
  clSVMFree(context, bytes);
}

TEST_P(Commands, SharedVirtualMemoryHoldsPointersToItself) {
  auto* values = static_cast<int*>(clSVMAlloc(context, CL_MEM_READ_WRITE, 16, 0));
  auto** link = static_cast<int**>(clSVMAlloc(context, CL_MEM_READ_WRITE, 8, 0));
  const int three = 3;
  const int* third = values + 2;
  EXPECT_OK(clEnqueueSVMMemFill(queue, values, &three, 4, 16, 0, nullptr, nullptr));
  EXPECT_OK(clEnqueueSVMMemcpy(queue, CL_TRUE, link, &third, 8, 0, nullptr, nullptr));
  EXPECT_EQ(clEnqueueSVMMemFill(queue, values, &three, 4, 20, 0, nullptr, nullptr),
            CL_INVALID_VALUE);
  cl_kernel k =
      kernel("typedef struct { global int* to; } Link;"
             "kernel void k(global int* p, global Link* link) { *p = 1; *link->to += *p; }",
             "-cl-std=CL2.0");
  EXPECT_OK(clSetKernelArgSVMPointer(k, 0, values + 1));
  EXPECT_OK(clSetKernelArgSVMPointer(k, 1, link));
  EXPECT_OK(launch(k, 1));
  EXPECT_OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ, values, 16, 0, nullptr, nullptr));
  EXPECT_EQ(Ints(values, values + 4), (Ints{3, 1, 4, 3}));
  EXPECT_OK(clEnqueueSVMUnmap(queue, values, 0, nullptr, nullptr));
  clSVMFree(context, values);
  clSVMFree(context, link);
  clSVMFree(context, link);
  EXPECT_TRUE(heard.back().starts_with("clSVMFree: "));
}

TEST_P(Commands, PrintfIsWrittenByTheTimeThatItsCommandEnds) {
  cl_kernel k = kernel(R"(kernel void k() { printf("%d %v2d\n", 1, (int2)(2, 3)); })");
  testing::internal::CaptureStdout();
  const cl_int code = launch(k, 1);
  clFinish(queue);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "1 2,3\n");
  EXPECT_OK(code);
}

} // namespace
} // namespace specfold::test
