// The platform, devices, contexts, and what holds for every handle.

#include "fixture.hpp"

#include <specfold/device.hpp>

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <set>

namespace specfold::test {
namespace {

SPECFOLD_DRIVER_SUITE(Objects);

TEST_P(Objects, EveryEntryPointOfOpenclHasAFunction) {
  const cl_icd_dispatch& table = **reinterpret_cast<const cl_icd_dispatch* const*>(device);
  const auto* entries = reinterpret_cast<void* const*>(&table);
  const auto index = [&](const auto& member) {
    return reinterpret_cast<void* const*>(&member) - entries;
  };
  for (std::ptrdiff_t i = 0; i <= index(table.clSetContextDestructorCallback); ++i) {
    const bool is_for_windows =
        (i >= index(table.clGetDeviceIDsFromD3D10KHR) && i < index(table.clSetEventCallback)) ||
        (i >= index(table.clGetDeviceIDsFromD3D11KHR) && i < index(table.clCreateFromEGLImageKHR));
    EXPECT_TRUE(is_for_windows || entries[i] != nullptr) << "entry " << i;
  }
}

TEST_P(Objects, WrongHandlesGetTheirCodes) {
  cl_kernel k = kernel("kernel void k(global int* p) {}");
  cl_mem released = clCreateBuffer(context, 0, 4, nullptr, nullptr);
  EXPECT_OK(clReleaseMemObject(released));
  EXPECT_EQ(clReleaseMemObject(released), CL_INVALID_MEM_OBJECT);
  for (void* wrong : {static_cast<void*>(released), static_cast<void*>(queue),
                      reinterpret_cast<void*>(8), reinterpret_cast<void*>(UINTPTR_MAX)}) {
    EXPECT_EQ(set(k, 0, wrong), CL_INVALID_MEM_OBJECT);
    auto* event = static_cast<cl_event>(wrong);
    EXPECT_EQ(clEnqueueMarkerWithWaitList(queue, 1, &event, nullptr), CL_INVALID_EVENT_WAIT_LIST);
    EXPECT_EQ(launch(static_cast<cl_kernel>(wrong), 1), CL_INVALID_KERNEL);
  }
}

TEST_P(Objects, TheCallbackHearsWhyACallFailed) {
  cl_int code = 0;
  EXPECT_EQ(clCreateBuffer(context, 0, 0, nullptr, &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_BUFFER_SIZE);
  ASSERT_EQ(heard.size(), 1);
  EXPECT_TRUE(heard[0].starts_with("clCreateBuffer: CL_INVALID_BUFFER_SIZE: a buffer has from 1"));
}

TEST_P(Objects, TheLogNamesKernelsAndExplainsCodes) {
  GTEST_FLAG_SET(death_test_style, "threadsafe"); // A new process, which reads the variable.
  setenv("SPECFOLD_LOG", "1", 1);
  const auto work = [&] {
    run(kernel("kernel void k(global int* p) { *p = 1; }"), 1);
    clCreateBuffer(context, 0, 0, nullptr, nullptr);
    std::_Exit(0);
  };
  EXPECT_EXIT(
      work(), testing::ExitedWithCode(0),
      "compiled kernel 'k' for .* ms, with vector width .*CL_INVALID_BUFFER_SIZE: a buffer");
  unsetenv("SPECFOLD_LOG");
}

TEST(Driver, ExportsOnlyWhatALoaderLooksUp) {
  void* library = dlopen(driver_path().c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr);
  EXPECT_NE(dlsym(library, "clIcdGetPlatformIDsKHR"), nullptr);
  EXPECT_EQ(dlsym(library, "clCreateBuffer"), nullptr);
  EXPECT_FALSE(all_devices().empty()) << "the other tests have run on nothing";
}

TEST(Driver, IsNoDeviceOfTheOpenclBackEnd) {
  all_devices();
  EXPECT_TRUE(devices_of("opencl").empty());
}

TEST_P(Objects, AQueryChecksItsRoom) {
  char letter = 0;
  EXPECT_EQ(clGetDeviceInfo(device, CL_DEVICE_NAME, 1, &letter, nullptr), CL_INVALID_VALUE);
  EXPECT_EQ(clGetDeviceInfo(device, 0, 0, nullptr, nullptr), CL_INVALID_VALUE);
  EXPECT_GT(query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE), 0);
  EXPECT_NE(query<cl_bitfield>(clGetDeviceInfo, device, CL_DEVICE_DOUBLE_FP_CONFIG) &
                CL_FP_ROUND_TO_INF,
            0);
}

TEST_P(Objects, AGroupCanFillTheLocalMemoryThatIsReported) {
  const auto bytes = query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_LOCAL_MEM_SIZE);
  EXPECT_GE(bytes, 32 << 10);
  EXPECT_LE(bytes, query<cl_ulong>(clGetDeviceInfo, device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE));
  cl_kernel k = kernel("kernel void k(global int* p, volatile local int* l, int n) {"
                       "  for (int i = 0; i < n; ++i) l[i] = i; *p = l[n - 1]; }");
  const int count = static_cast<int>(bytes / sizeof(int));
  EXPECT_OK(clSetKernelArg(k, 1, bytes, nullptr));
  EXPECT_OK(set(k, 2, count));
  EXPECT_EQ(run(k, 1), Ints{count - 1});
}

TEST_P(Objects, AContextLivesUntilItsObjectsGo) {
  cl_context own = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
  static Ints order;
  order.clear();
  EXPECT_OK(
      clSetContextDestructorCallback(own, [](cl_context, void*) { order.push_back(1); }, nullptr));
  EXPECT_OK(
      clSetContextDestructorCallback(own, [](cl_context, void*) { order.push_back(2); }, nullptr));
  cl_mem buffer = clCreateBuffer(own, 0, 4, nullptr, nullptr);
  EXPECT_OK(clReleaseContext(own));
  EXPECT_EQ(clReleaseContext(own), CL_INVALID_CONTEXT);
  EXPECT_EQ(order, Ints{});
  EXPECT_EQ(clEnqueueMigrateMemObjects(queue, 1, &buffer, 0, 0, nullptr, nullptr),
            CL_INVALID_CONTEXT);
  EXPECT_OK(clReleaseMemObject(buffer));
  EXPECT_EQ(order, (Ints{2, 1}));
}

TEST_P(Objects, AbsentFeaturesSaySo) {
  EXPECT_EQ(query<cl_bool>(clGetDeviceInfo, device, CL_DEVICE_PIPE_SUPPORT), CL_FALSE);
  cl_int code = 0;
  EXPECT_EQ(clCreatePipe(context, 0, 4, 4, nullptr, &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_OPERATION);
  EXPECT_EQ(clSetDefaultDeviceCommandQueue(context, device, queue), CL_INVALID_OPERATION);
}

TEST_P(Objects, ExtensionsAndFeaturesAreThoseThatTheCompilerDefines) {
  const std::set<std::string> without_macro{"cl_intel_devicelib_assert",
                                            "cl_intel_global_variable_access",
                                            "cl_intel_unified_shared_memory",
                                            "cl_khr_create_command_queue",
                                            "cl_khr_expect_assume",
                                            "cl_khr_extended_versioning",
                                            "cl_khr_icd",
                                            "cl_khr_il_program",
                                            "cl_khr_spirv_linkonce_odr",
                                            "cl_khr_spirv_no_integer_wrap_decoration"};
  std::string source = "kernel void k() {}\n";
  for (const cl_device_info which :
       {CL_DEVICE_EXTENSIONS_WITH_VERSION, CL_DEVICE_OPENCL_C_FEATURES})
    for (const cl_name_version& entry : list<cl_name_version>(clGetDeviceInfo, device, which))
      if (!without_macro.contains(entry.name))
        source += std::string("#ifndef ") + entry.name + "\n#error " + entry.name + "\n#endif\n";
  for (const char* name : {"__opencl_c_pipes", "__opencl_c_device_enqueue", "cl_khr_mipmap_image",
                           "cl_khr_kernel_clock", "cl_amd_media_ops"})
    source += std::string("#ifdef ") + name + "\n#error " + name + "\n#endif\n";
  built(from_source(source.c_str()), "-cl-std=CL3.0");
}

TEST_P(Objects, AllDevicesOfAContextShareItsBuffers) {
  const std::vector<cl_device_id> devices = all_devices();
  context = make_context(devices);
  cl_kernel k = kernel("kernel void k(global int* p) { p[get_global_id(0)] += 1; }");
  cl_mem buffer = upload({10, 20});
  EXPECT_OK(set(k, 0, buffer));
  for (cl_device_id one : devices) {
    device = one;
    queue = make_queue();
    EXPECT_OK(launch(k, 2));
    EXPECT_OK(clFinish(queue));
  }
  const int count = static_cast<int>(devices.size());
  EXPECT_EQ(download(buffer), (Ints{10 + count, 20 + count}));
}

TEST_P(Objects, ASubDeviceRunsWhatWasBuiltForItsParent) {
  const auto units = query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS);
  if (!is_cpu || units == 1) GTEST_SKIP() << "it needs a CPU with two threads";
  std::vector<cl_device_partition_property> scheme{CL_DEVICE_PARTITION_EQUALLY, units, 0};
  EXPECT_EQ(clCreateSubDevices(device, scheme.data(), 0, nullptr, nullptr),
            CL_DEVICE_PARTITION_FAILED);
  scheme = {CL_DEVICE_PARTITION_BY_COUNTS, 1, CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, 0};
  cl_device_id parent = device;
  EXPECT_OK(clCreateSubDevices(parent, scheme.data(), 1, &device, nullptr));
  keep(device, clReleaseDevice);
  EXPECT_EQ(query<cl_uint>(clGetDeviceInfo, device, CL_DEVICE_MAX_COMPUTE_UNITS), 1);
  context = make_context({device, parent});
  queue = make_queue();

  // With one thread, the plain increments cannot race.
  cl_program program =
      from_source("kernel void k(volatile global int* p) { for (int i = 0; i < 1000; ++i) *p += 1; "
                  "p[1 + get_group_id(0)] = 1; }");
  EXPECT_OK(clBuildProgram(program, 1, &parent, nullptr, nullptr, nullptr));
  EXPECT_EQ(query<cl_build_status>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_STATUS),
            CL_BUILD_SUCCESS);
  cl_kernel k = kernel_of(program);
  cl_mem buffer = upload(Ints(4097));
  EXPECT_OK(set(k, 0, buffer));
  EXPECT_OK(launch(k, 4096, 1));
  EXPECT_EQ(download(buffer)[0], 4096 * 1000);
}

TEST_P(Objects, AForkedChildGoesOnAndExitsWithWorkHeld) {
  if (!is_cpu) GTEST_SKIP() << "CUDA does not survive a fork";
  cl_kernel k = kernel("kernel void k(global int* p) { p[get_global_id(0)] = 7; }");
  EXPECT_EQ(run(k, 2), (Ints{7, 7}));
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    const bool works = run(k, 2) == Ints{7, 7};
    cl_event never = user_event();
    clEnqueueMarkerWithWaitList(queue, 1, &never, nullptr);
    std::exit(works ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

} // namespace
} // namespace specfold::test
