// The host's way to program-scope variables, and DPC++'s `device_global` on top of it.

#include "usm.hpp"

namespace specfold::test {
namespace {

/// As DPC++ lays out a `device_global` without `device_image_scope`: a pointer to its storage, and
/// its first value. Decoration 6147 is HostAccessINTEL.
constexpr const char* device_global_module = R"(
  OpCapability Addresses
  OpCapability Kernel
  OpMemoryModel Physical64 OpenCL
  OpEntryPoint Kernel %k "k"
  OpDecorate %box !6147 !3 "uid_box"
  %void = OpTypeVoid
  %int = OpTypeInt 32 0
  %zero = OpConstant %int 0
  %nine = OpConstant %int 9
  %to_int = OpTypePointer CrossWorkgroup %int
  %to_pointer = OpTypePointer CrossWorkgroup %to_int
  %class = OpTypeStruct %to_int %int
  %to_class = OpTypePointer CrossWorkgroup %class
  %null = OpConstantNull %to_int
  %first = OpConstantComposite %class %null %nine
  %box = OpVariable %to_class CrossWorkgroup %first
  %signature = OpTypeFunction %void %to_int
  %k = OpFunction %void None %signature
  %out = OpFunctionParameter %to_int
  %entry = OpLabel
  %member = OpAccessChain %to_pointer %box %zero
  %storage = OpLoad %to_int %member
  %value = OpLoad %int %storage
  OpStore %out %value
  OpReturn
  OpFunctionEnd)";

class Variables : public UsmTest {
protected:
  using Transfer = cl_int (*)(cl_command_queue, cl_program, const char*, cl_bool, size_t, size_t,
                              const void*, cl_uint, const cl_event*, cl_event*);
  using Locate = cl_int (*)(cl_device_id, cl_program, const char*, size_t*, void**);

  cl_int get(cl_program program, const char* name, size_t offset, void* to, size_t size) const {
    return entry_point<Transfer>("clEnqueueReadGlobalVariableINTEL")(
        queue, program, name, CL_TRUE, size, offset, to, 0, nullptr, nullptr);
  }

  cl_int put(cl_program program, const char* name, size_t offset, const void* from,
             size_t size) const {
    return entry_point<Transfer>("clEnqueueWriteGlobalVariableINTEL")(
        queue, program, name, CL_TRUE, size, offset, from, 0, nullptr, nullptr);
  }

  cl_program with_table() {
    return built(from_source("global int table[3] = {1, 2, 3};"
                             "kernel void k(global int* p) { *p = table[1]; table[2] += 10; }"),
                 "-cl-std=CL2.0");
  }
};

INSTANTIATE_TEST_SUITE_P(, Variables, testing::ValuesIn(all_devices()), device_label);

TEST_P(Variables, TheHostAndTheKernelsSeeEachOthersWrites) {
  cl_program program = with_table();
  const int twenty = 20;
  EXPECT_OK(put(program, "table", 4, &twenty, 4));
  EXPECT_EQ(run(kernel_of(program), 1), Ints{20});
  Ints values(3);
  EXPECT_OK(get(program, "table", 0, values.data(), 12));
  EXPECT_EQ(values, (Ints{1, 20, 13}));
  EXPECT_OK(get(with_table(), "table", 0, values.data(), 12));
  EXPECT_EQ(values, (Ints{1, 2, 3}));
}

TEST_P(Variables, AVariableHasAnAddress) {
  size_t size = 0;
  void* address = nullptr;
  EXPECT_OK(entry_point<Locate>("clGetDeviceGlobalVariablePointerINTEL")(device, with_table(),
                                                                         "table", &size, &address));
  EXPECT_EQ(size, 12);
  EXPECT_EQ(read(static_cast<int*>(address), 3), (Ints{1, 2, 3}));
}

TEST_P(Variables, AWrongNameOrRangeHasItsCode) {
  cl_program program = with_table();
  Ints values(4);
  EXPECT_EQ(get(program, "k", 0, values.data(), 4), CL_INVALID_ARG_VALUE);
  EXPECT_EQ(get(program, nullptr, 0, values.data(), 4), CL_INVALID_VALUE);
  EXPECT_EQ(get(program, "table", 4, values.data(), 12), CL_INVALID_VALUE);
  EXPECT_EQ(put(program, "table", 0, nullptr, 4), CL_INVALID_VALUE);
  EXPECT_EQ(get(from_source(""), "table", 0, values.data(), 4), CL_INVALID_PROGRAM_EXECUTABLE);
}

TEST_P(Variables, ADeviceGlobalUsesTheStorageThatItIsGiven) {
  cl_program object = from_assembly(device_global_module);
  EXPECT_OK(clCompileProgram(object, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr));
  cl_program linked =
      keep(clLinkProgram(context, 0, nullptr, nullptr, 1, &object, nullptr, nullptr, nullptr),
           clReleaseProgram);
  for (cl_program program : {built(from_assembly(device_global_module)), linked}) {
    const int* storage = on_device({5});
    EXPECT_OK(put(program, "uid_box", 0, static_cast<const void*>(&storage), sizeof storage));
    EXPECT_EQ(run(kernel_of(program), 1), Ints{5});
  }
}

} // namespace
} // namespace specfold::test
