#include "fixture.hpp"

#include <specfold/dpctl.h>

namespace specfold::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

#define EXPECT_NULL(call, text)                                                                    \
  EXPECT_EQ(call, nullptr);                                                                        \
  EXPECT_THAT(specfold_dpctl_last_error(), HasSubstr(text))

DPCTLSyclDeviceRef select_device(const char* filter) {
  DPCTLSyclDeviceSelectorRef selector = DPCTLFilterSelector_Create(filter);
  DPCTLSyclDeviceRef device = selector ? DPCTLDevice_CreateFromSelector(selector) : nullptr;
  DPCTLDeviceSelector_Delete(selector);
  return device;
}

class Dpctl : public testing::TestWithParam<Device> {
protected:
  template <class T> T* keep(T* handle, void (*release)(T*)) {
    if (handle == nullptr) throw std::runtime_error(specfold_dpctl_last_error());
    return handles.keep(handle, release);
  }

  /// A filter that is only an index counts all devices.
  static std::string position() {
    const std::vector<Device> all = devices();
    return std::to_string(std::ranges::find(all, GetParam()) - all.begin());
  }

  DPCTLSyclKernelBundleRef build(std::vector<DPCTLSpecConst> constants) const {
    return DPCTLKernelBundle_CreateFromSpirv(context, device, c_kernels().data(),
                                             c_kernels().size(), nullptr, constants.size(),
                                             constants.data());
  }

  DPCTLSyclKernelRef kernel(const char* name, const std::vector<DPCTLSpecConst>& constants = {}) {
    return keep(DPCTLKernelBundle_GetKernel(keep(build(constants), DPCTLKernelBundle_Delete), name),
                DPCTLKernel_Delete);
  }

  template <class T> std::span<T> zeros(std::size_t count) {
    auto* memory = keep(
        DPCTLmalloc_shared(count * sizeof(T), queue),
        +[](DPCTLSyclUSMRef held) { DPCTLfree_with_queue(held, nullptr); });
    run(DPCTLQueue_Memset(queue, memory, 0, count * sizeof(T)));
    return {reinterpret_cast<T*>(memory), count};
  }

  void run(DPCTLSyclEventRef event) { DPCTLEvent_Wait(keep(event, DPCTLEvent_Delete)); }

  Handles handles;
  DPCTLSyclDeviceRef device = keep(select_device(position().c_str()), DPCTLDevice_Delete);
  DPCTLSyclContextRef context = keep(DPCTLContext_Create(device, nullptr, 0), DPCTLContext_Delete);
  DPCTLSyclQueueRef queue =
      keep(DPCTLQueue_Create(context, device, nullptr, DPCTL_ENABLE_PROFILING), DPCTLQueue_Delete);
  const DPCTLKernelArgType pointer = DPCTL_VOID_PTR;
  const std::size_t one = 1;
};

INSTANTIATE_TEST_SUITE_P(, Dpctl, testing::ValuesIn(chosen_devices()), device_label);

TEST_P(Dpctl, HandlesDescribeTheirObjects) {
  const DeviceInfo& info = GetParam().info();
  EXPECT_EQ(keep(DPCTLDevice_GetName(device), DPCTLCString_Delete), info.name);
  EXPECT_EQ(DPCTLDevice_IsGPU(device), info.type == DeviceType::gpu);
  EXPECT_EQ(keep(DPCTLDevice_GetMaxWorkItemSizes3d(device), DPCTLSize_t_Array_Delete)[2],
            info.max_group_extents[0]);
  EXPECT_EQ(DPCTLQueue_GetBackend(queue),
            info.backend == Backend::cuda ? DPCTL_CUDA : DPCTL_OPENCL);
  EXPECT_TRUE(DPCTLQueue_HasEnableProfiling(queue));
  EXPECT_FALSE(DPCTLQueue_IsInOrder(queue));
  DPCTLSyclQueueRef copy = keep(DPCTLQueue_Copy(queue), DPCTLQueue_Delete);
  EXPECT_TRUE(DPCTLQueue_AreEq(queue, copy));
  EXPECT_EQ(DPCTLQueue_Hash(queue), DPCTLQueue_Hash(copy));
  EXPECT_FALSE(DPCTLQueue_AreEq(
      queue, keep(DPCTLQueue_CreateForDevice(device, nullptr, 0), DPCTLQueue_Delete)));
  EXPECT_TRUE(DPCTLContext_AreEq(context, keep(DPCTLQueue_GetContext(queue), DPCTLContext_Delete)));
  EXPECT_EQ(DPCTLKernel_GetNumArgs(kernel("gather")), 7U);
  EXPECT_EQ(DPCTLKernel_GetNumArgs(nullptr), SIZE_MAX);
}

TEST_P(Dpctl, ConstantsAreCompiledInOrRefused) {
  const std::span<int> data = zeros<int>(2);
  const int value = 42;
  void* argument = &data[1];
  run(DPCTLQueue_SubmitRange(kernel("add", {{0, sizeof value, &value}}), queue, &argument, &pointer,
                             1, &one, 1, nullptr, 0));
  EXPECT_THAT(data, ElementsAre(0, 42));

  const long wide = 42;
  EXPECT_NULL(build({{0, sizeof wide, &wide}}), "4 bytes");
  EXPECT_NULL(build({{9, sizeof value, &value}}), "9");
  EXPECT_NULL(build({{0, sizeof value, nullptr}}), "NULL");
  EXPECT_NULL(DPCTLKernelBundle_CreateFromSpirv(context, device, c_kernels().data(),
                                                c_kernels().size(), "", 1, nullptr),
              "consts");
  EXPECT_EQ(
      DPCTLKernelBundle_CreateFromSpirv(context, device, c_kernels().data(), 0, "", 0, nullptr),
      nullptr);
  EXPECT_NULL(DPCTLKernelBundle_GetKernel(keep(build({}), DPCTLKernelBundle_Delete), "sub"), "add");
}

TEST_P(Dpctl, PassesEveryKindOfArgument) {
  const std::span<long> out = zeros<long>(5);
  int8_t a = -3;
  uint16_t b = 65535;
  uint64_t c = 1ULL << 40;
  float d = 2.5F;
  Pair pair{100, 5};
  MDLocalAccessor accessor{2, DPCTL_INT16_T, 1, 2, 0};
  std::array<void*, 7> args{
      out.data(), &a, &b,
      &c,         &d, keep(DPCTLRawKernelArg_Create(&pair, sizeof pair), DPCTLRawKernelArg_Delete),
      &accessor};
  std::array types{DPCTL_VOID_PTR,  DPCTL_INT8_T,         DPCTL_UINT16_T,      DPCTL_UINT64_T,
                   DPCTL_FLOAT32_T, DPCTL_RAW_KERNEL_ARG, DPCTL_LOCAL_ACCESSOR};
  pair = {};
  DPCTLSyclKernelRef gather = kernel("gather");
  const auto submit = [&] {
    return DPCTLQueue_SubmitNDRange(gather, queue, args.data(), types.data(), 7, &one, &one, 1,
                                    nullptr, 0);
  };
  run(submit());
  EXPECT_THAT(out, ElementsAre(-3, 65535, 1L << 40, 5, 105));

  out[4] = 0;
  args[6] = keep(DPCTLWorkGroupMemory_Create(4), DPCTLWorkGroupMemory_Delete);
  types[6] = DPCTL_WORK_GROUP_MEMORY;
  run(submit());
  EXPECT_EQ(out[4], 105);
  types[3] = DPCTL_FLOAT64_T;
  EXPECT_NULL(submit(), "i64");
  types[3] = DPCTL_UNSUPPORTED_KERNEL_ARG;
  EXPECT_NULL(submit(), "argument 3");
}

TEST_P(Dpctl, TheLastEntryOfARangeIsX) {
  const std::span<long> out = zeros<long>(6);
  void* argument = out.data();
  const std::array<std::size_t, 3> global{2, 6, 8};
  const std::array<std::size_t, 3> local{1, 3, 4};
  const auto submit = [&](DPCTLSyclKernelRef shape, std::size_t rank) {
    return DPCTLQueue_SubmitNDRange(shape, queue, &argument, &pointer, 1, global.data(),
                                    local.data(), rank, nullptr, 0);
  };
  run(submit(kernel("shape"), 3));
  EXPECT_THAT(out, ElementsAre(8, 6, 2, 4, 3, 1));
  EXPECT_NULL(submit(kernel("shape"), 4), "rank");
  EXPECT_NULL(submit(nullptr, 3), "kernel");
}

TEST_P(Dpctl, FillsCountElementsAndStayInsideTheirAllocation) {
  const std::span<uint64_t> out = zeros<uint64_t>(9);
  const std::array<uint64_t, 2> wide{1, 2};
  run(DPCTLQueue_Fill8(queue, out.data(), 0x11, 3));
  run(DPCTLQueue_Fill16(queue, &out[1], 0x1122, 3));
  run(DPCTLQueue_Fill32(queue, &out[2], 0x11223344, 1));
  run(DPCTLQueue_Fill64(queue, &out[3], 0x1122334455667788, 1));
  run(DPCTLQueue_Fill128(queue, &out[4], wide.data(), 2));
  EXPECT_NULL(DPCTLQueue_Fill128(queue, &out[4], wide.data(), 3), "past the end");
  EXPECT_NULL(DPCTLQueue_Fill64(queue, out.data(), 0, (SIZE_MAX / 8) + 2), "cannot fill");
  EXPECT_NULL(DPCTLQueue_Fill128(queue, out.data(), nullptr, 1), "value");
  EXPECT_NULL(DPCTLQueue_Fill8(queue, nullptr, 0, 1), "NULL");
  EXPECT_NULL(DPCTLQueue_Fill8(nullptr, out.data(), 0, 1), "queue");
  EXPECT_THAT(out,
              ElementsAre(0x111111, 0x112211221122, 0x11223344, 0x1122334455667788, 1, 2, 1, 2, 0));
}

TEST_P(Dpctl, CopiesFollowTheirDependenciesAndOutliveAFree) {
  DPCTLSyclQueueRef other = keep(DPCTLQueue_CreateForDevice(device, nullptr, 0), DPCTLQueue_Delete);
  const std::vector<char> source(1 << 22, 'x');
  std::vector<char> target(source.size());
  DPCTLSyclUSMRef memory = DPCTLaligned_alloc_device(1 << 16, source.size(), queue);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(memory) % (1 << 16), 0U);
  EXPECT_EQ(DPCTLUSM_GetPointerType(memory, context), DPCTL_USM_DEVICE);
  EXPECT_TRUE(DPCTLDevice_AreEq(
      device, keep(DPCTLUSM_GetPointerDevice(memory, context), DPCTLDevice_Delete)));

  const std::array<DPCTLSyclEventRef, 2> deps{
      nullptr,
      keep(DPCTLQueue_Memcpy(other, memory, source.data(), source.size()), DPCTLEvent_Delete)};
  DPCTLSyclEventRef back = DPCTLQueue_MemcpyWithEvents(queue, target.data(), memory, target.size(),
                                                       deps.data(), deps.size());
  DPCTLfree_with_context(memory, context);
  run(back);
  EXPECT_TRUE(target == source);
  EXPECT_EQ(DPCTLUSM_GetPointerType(memory, context), DPCTL_USM_UNKNOWN);
  EXPECT_EQ(DPCTLEvent_GetCommandExecutionStatus(back), DPCTL_COMPLETE);
  EXPECT_LT(DPCTLEvent_GetProfilingInfoStart(back), DPCTLEvent_GetProfilingInfoEnd(back));
  EXPECT_EQ(DPCTLEvent_GetProfilingInfoEnd(deps[1]), 0U);
  EXPECT_NULL(DPCTLaligned_alloc_host(48, 16, queue), "power of two");
}

TEST_P(Dpctl, BuildsSourceWithOptions) {
  const char* source = "kernel void put(global int* out) { *out = VALUE; }";
  EXPECT_NULL(DPCTLKernelBundle_CreateFromOCLSource(context, device, source, nullptr), "VALUE");
  auto* bundle =
      keep(DPCTLKernelBundle_CreateFromOCLSource(context, device, source, "-w  -DVALUE=\"2 + 3\""),
           DPCTLKernelBundle_Delete);
  EXPECT_FALSE(DPCTLKernelBundle_HasKernel(bundle, "get"));
  const std::span<int> out = zeros<int>(1);
  void* argument = out.data();
  run(DPCTLQueue_SubmitRange(keep(DPCTLKernelBundle_GetKernel(bundle, "put"), DPCTLKernel_Delete),
                             queue, &argument, &pointer, 1, &one, 1, nullptr, 0));
  EXPECT_EQ(out[0], 5);
}

TEST(DpctlFilters, SelectOrNameTheCause) {
  Handles handles;
  DPCTLSyclDeviceRef built_in = handles.keep(select_device("cpu"), DPCTLDevice_Delete);
  for (const char* filter : {"opencl:cpu", "opencl:cpu:0", "0", "hip,cpu", "opencl:0"})
    EXPECT_TRUE(
        DPCTLDevice_AreEq(built_in, handles.keep(select_device(filter), DPCTLDevice_Delete)))
        << filter;
  for (const char* filter : {"", "abc", "cpu:gpu", "cpu:-1", "0:0", "cpu,"}) {
    EXPECT_NULL(select_device(filter), "filter");
  }
  EXPECT_NULL(select_device("level_zero:gpu"), "no device");
  EXPECT_NULL(select_device("cpu:99"), "no device");
  EXPECT_EQ(DPCTLDeviceMgr_GetNumDevices(int{DPCTL_ALL_BACKENDS} | DPCTL_ALL), devices().size());
  EXPECT_EQ(DPCTLDeviceMgr_GetNumDevices(DPCTL_HIP), 0U);
}

} // namespace
} // namespace specfold::test
