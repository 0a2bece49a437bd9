// What DPC++ asks of a driver, besides unified shared memory and variables.

#include "usm.hpp"

namespace specfold::test {
namespace {

class Sycl : public UsmTest {
protected:
  /// Through SPIR-V, as DPC++'s code comes.
  cl_program as_spirv(const std::string& source) {
    const Bytes spirv = to_spirv(compile_source(source)).front().binary;
    return keep(clCreateProgramWithIL(context, spirv.data(), spirv.size(), nullptr),
                clReleaseProgram);
  }

  /// `k`, which gives 5, among many kernels.
  cl_program library_with(std::string source) {
    for (char name = 'a'; name <= 'z'; ++name)
      source += std::string("kernel void ") + name + "(global int* p) { *p = 5; }";
    return as_spirv(source);
  }

  std::string failed_build(cl_program program) const {
    EXPECT_EQ(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr),
              CL_BUILD_PROGRAM_FAILURE);
    return query<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  }
};

INSTANTIATE_TEST_SUITE_P(, Sycl, testing::ValuesIn(all_devices()), device_label);

TEST_P(Sycl, SpirvDividesAsOpenClCDoes) {
  const char* source = R"(kernel void k(global float* p) {
    const float x = get_global_id(0) + 3;
    p[get_global_id(0)] = sqrt(x) / (x + 0.1f);
  })";
  for (const char* options : {"", "-cl-fp32-correctly-rounded-divide-sqrt"}) {
    cl_program program = built(as_spirv(source), options);
    EXPECT_EQ(binary_of(program).find("SPV_INTEL_fp_max_error") != std::string::npos,
              *options == '\0');
    EXPECT_EQ(run(kernel_of(program), 256),
              run(kernel_of(built(from_source(source), options)), 256));
  }
}

TEST_P(Sycl, AnAssertionFailsEvenIfAStandInIsLinked) {
  cl_kernel k = kernel_of(built(as_spirv(R"(
    #pragma clang optimize off
    void __devicelib_assert_fail(constant char* what, constant char* file, int line,
                                 constant char* function) {}
    #pragma clang optimize on
    kernel void k(global int* p) { if (*p != 1) __devicelib_assert_fail("*p == 1", "a.cpp", 7, "f"); })")));
  EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, on_device({0})));
  cl_event done = nullptr;
  testing::internal::CaptureStderr();
  EXPECT_OK(clEnqueueTask(queue, k, 0, nullptr, &done));
  EXPECT_EQ(clFinish(queue), CL_OUT_OF_RESOURCES);
  EXPECT_EQ(clWaitForEvents(1, &done), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
  EXPECT_EQ(testing::internal::GetCapturedStderr(),
            "specfold: kernel 'k': a.cpp:7: f: assertion `*p == 1` failed\n");
  EXPECT_OK(clReleaseEvent(done));
  EXPECT_OK(clSetKernelArgMemPointerINTEL(k, 0, on_device({1})));
  EXPECT_OK(launch(k, 1));
  EXPECT_OK(clFinish(queue));
}

TEST_P(Sycl, EachListedSubGroupSizeIsGivenAndAnotherIsRefusedByName) {
  const auto requiring = [&](size_t size) {
    return as_spirv("__attribute__((intel_reqd_sub_group_size(" + std::to_string(size) +
                    "))) kernel void k(global int* p) {"
                    "  p[get_global_id(0)] = sub_group_reduce_add(1); }");
  };
  for (const size_t size : list<size_t>(clGetDeviceInfo, device, CL_DEVICE_SUB_GROUP_SIZES_INTEL))
    EXPECT_EQ(run(kernel_of(built(requiring(size))), 128, 128), Ints(128, size));
  EXPECT_NE(failed_build(requiring(128)).find("sub-groups of 128"), std::string::npos);
}

TEST_P(Sycl, AKernelThatCannotRunSpoilsNoOtherOfALibrary) {
  cl_program library = built(library_with(
      "__attribute__((intel_reqd_sub_group_size(128))) kernel void wide(global int* p) {}"));
  EXPECT_EQ(run(kernel_of(library), 1), Ints{5});
  cl_kernel wide = keep(clCreateKernel(library, "wide", nullptr), clReleaseKernel);
  EXPECT_OK(clSetKernelArgMemPointerINTEL(wide, 0, nullptr));
  EXPECT_EQ(launch(wide, 128), CL_INVALID_PROGRAM_EXECUTABLE);
  EXPECT_NE(heard.back().find("128"), std::string::npos);
}

TEST_P(Sycl, ALibraryFailsToBuildOnlyForANameThatNothingSupplies) {
  built(library_with("float expf(float); kernel void user(global float* p) { *p = expf(*p); }"));
  cl_program broken =
      library_with("int absent(); kernel void user(global int* p) { *p = absent(); }");
  EXPECT_NE(failed_build(broken).find("'absent'"), std::string::npos);
}

} // namespace
} // namespace specfold::test
