// Programs, kernels and launches.

#include "fixture.hpp"

#include <specfold/toolchain.hpp>

#include <array>
#include <fstream>
#include <iterator>

namespace specfold::test {
namespace {

class Programs : public DriverTest {
protected:
  std::string log_of(cl_program program) const {
    return query<std::string>(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG);
  }

  cl_program from_binary(const std::string& binary, cl_int* code = nullptr) {
    const size_t size = binary.size();
    const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
    cl_program program =
        clCreateProgramWithBinary(context, 1, &device, &size, &bytes, nullptr, code);
    return code != nullptr ? program : keep(program, clReleaseProgram);
  }

  cl_program compiled(const char* source) {
    cl_program program = from_source(source);
    EXPECT_OK(
        clCompileProgram(program, 0, nullptr, nullptr, 0, nullptr, nullptr, nullptr, nullptr));
    return program;
  }

  cl_program linked(const std::vector<cl_program>& inputs, cl_int expected = CL_SUCCESS) {
    cl_int code = 0;
    cl_program program = clLinkProgram(context, 0, nullptr, nullptr, inputs.size(), inputs.data(),
                                       nullptr, nullptr, &code);
    EXPECT_EQ(code, expected);
    return keep(program, clReleaseProgram);
  }
};

INSTANTIATE_TEST_SUITE_P(, Programs, testing::ValuesIn(all_devices()), device_label);

TEST_P(Programs, AFailedBuildHasACodeAndALog) {
  cl_program program = from_source("kernel void k() { oops; }");
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, "-nonsense", nullptr, nullptr),
            CL_INVALID_BUILD_OPTIONS);
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr),
            CL_BUILD_PROGRAM_FAILURE);
  EXPECT_NE(log_of(program).find("oops"), std::string::npos);
  EXPECT_EQ(clCreateKernelsInProgram(program, 0, nullptr, nullptr), CL_INVALID_PROGRAM_EXECUTABLE);
  kernel_of(built(program, "-Doops="));
  EXPECT_EQ(clBuildProgram(program, 0, nullptr, nullptr, nullptr, nullptr), CL_INVALID_OPERATION);
}

TEST_P(Programs, ABinaryIsASerializedBundle) {
  std::string binary = binary_of(built(from_source("kernel void k(global int* p) { *p = 5; }")));
  EXPECT_TRUE(binary.starts_with("specfold bundle 1\n"));
  EXPECT_EQ(run(kernel_of(built(from_binary(binary))), 1), Ints{5});
  binary[binary.size() / 2] ^= 1;
  cl_int code = 0;
  EXPECT_EQ(from_binary(binary, &code), nullptr);
  EXPECT_EQ(code, CL_INVALID_BINARY);
}

TEST_P(Programs, ABinaryKeepsTheAccuracyThatWasAskedFor) {
  const auto is_approximate = [&](const char* options) {
    cl_program program = from_source("kernel void k(global float* p) { p[0] /= p[1]; }");
    return binary_of(built(program, options)).find("SPV_INTEL_fp_max_error") != std::string::npos;
  };
  EXPECT_TRUE(is_approximate(""));
  EXPECT_FALSE(is_approximate("-cl-fp32-correctly-rounded-divide-sqrt"));
}

TEST_P(Programs, ObjectsLinkAfterBeingSaved) {
  cl_program main = compiled("int f(int); kernel void k(global int* p) { *p = f(21); }");
  const std::string object = binary_of(compiled("int f(int x) { return 2 * x; }"));
  EXPECT_TRUE(object.starts_with("specfold object\nspecfold bundle 1\n"));
  EXPECT_EQ(run(kernel_of(linked({main, from_binary(object)})), 1), Ints{42});
  EXPECT_NE(log_of(linked({main}, CL_LINK_PROGRAM_FAILURE)).find("'f'"), std::string::npos);
}

TEST_P(Programs, BinariesOfAnEarlierReleaseStillRun) {
  const auto stored = [&](const std::string& name, cl_program_binary_type type) {
    std::ifstream file("tests/fixtures/stored/91f2bb8/" + name, std::ios::binary);
    cl_program program = from_binary({std::istreambuf_iterator<char>(file), {}});
    EXPECT_EQ(query<cl_program_binary_type>(clGetProgramBuildInfo, program, device,
                                            CL_PROGRAM_BINARY_TYPE),
              type);
    return program;
  };
  cl_program library = stored("weigh.library", CL_PROGRAM_BINARY_TYPE_LIBRARY);
  for (const auto& [name, gain] :
       {std::pair<std::string, int>{"source", 3}, {"specialized", -11}}) {
    Ints expected{3 * 7, 2 * 5, 1 * 3, 0 * 2, 7 * 7, 6 * 5, 5 * 3, 4 * 2};
    for (int& value : expected) value = (value * gain) + 40;
    cl_program executable = stored(name + ".executable", CL_PROGRAM_BINARY_TYPE_EXECUTABLE);
    EXPECT_EQ(run(kernel_of(built(executable)), 8, 4), expected) << name;
    cl_program object = stored(name + ".object", CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT);
    EXPECT_EQ(run(kernel_of(linked({object, library})), 8, 4), expected) << name;
  }
}

TEST_P(Programs, ConstantsOfSpirvAreSetById) {
  const Bytes spirv = to_spirv(compile_source("#include <specfold/constant.h>\n"
                                              "SPECFOLD_CONSTANT_WITH_ID(7, int, c, 3);\n"
                                              "kernel void k(global int* p) { *p = c(); }"))
                          .front()
                          .binary;
  cl_program program =
      keep(clCreateProgramWithIL(context, spirv.data(), spirv.size(), nullptr), clReleaseProgram);
  const int value = 11;
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 8, 4, &value), CL_INVALID_SPEC_ID);
  EXPECT_EQ(clSetProgramSpecializationConstant(program, 7, 2, &value), CL_INVALID_VALUE);
  EXPECT_OK(clSetProgramSpecializationConstant(program, 7, 4, &value));
  EXPECT_EQ(run(kernel_of(built(program)), 1), Ints{11});
  cl_int code = 0;
  clCreateProgramWithIL(context, spirv.data(), 22, &code);
  EXPECT_EQ(code, CL_INVALID_VALUE);
}

TEST_P(Programs, AKernelTellsHowItWasDeclared) {
  cl_program program =
      built(from_source("global long total[8];"
                        "__attribute__((vec_type_hint(ushort4), work_group_size_hint(8, 2, 1),"
                        "               reqd_work_group_size(4, 1, 1)))"
                        "kernel void k(global const uint* restrict in) { total[*in] += 1; }"),
            "-cl-std=CL2.0");
  cl_kernel k = kernel_of(program);
  EXPECT_EQ(query<std::string>(clGetKernelInfo, k, CL_KERNEL_ATTRIBUTES),
            "work_group_size_hint(8,2,1) vec_type_hint(ushort4) reqd_work_group_size(4,1,1)");
  EXPECT_EQ(query<std::string>(clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_NAME), "uint*");
  EXPECT_EQ(query<cl_bitfield>(clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
            CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT);
  EXPECT_GE(query<size_t>(clGetProgramBuildInfo, program, device,
                          CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE),
            64);
}

TEST_P(Programs, WrongArgumentsAndRangesGetTheirCodes) {
  cl_kernel k = kernel("kernel void k(global int* p, short s, local int* l) {"
                       "  l[get_local_id(0)] = s; p[get_global_id(0)] = l[get_local_id(0)]; }");
  EXPECT_EQ(set(k, 3, 0), CL_INVALID_ARG_INDEX);
  EXPECT_EQ(set(k, 0, 0), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(set(k, 1, 0), CL_INVALID_ARG_SIZE);
  EXPECT_EQ(set(k, 2, 0), CL_INVALID_ARG_VALUE);
  EXPECT_OK(set(k, 1, short{-2}));
  EXPECT_OK(clSetKernelArg(k, 2, 8, nullptr));
  EXPECT_EQ(launch(k, 4, 2), CL_INVALID_KERNEL_ARGS);
  EXPECT_EQ(run(k, 4, 2), Ints(4, -2));
  EXPECT_EQ(launch(k, 3, 2), CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_EQ(launch(k, 1 << 20, 1 << 20), CL_INVALID_WORK_ITEM_SIZE);
  EXPECT_EQ(launch(k, SIZE_MAX), CL_INVALID_GLOBAL_WORK_SIZE);
  EXPECT_OK(launch(k, 0));
  EXPECT_OK(clSetKernelArg(k, 2, SIZE_MAX, nullptr));
  EXPECT_EQ(launch(k, 4, 2), CL_OUT_OF_RESOURCES);
}

TEST_P(Programs, PartialGroupsSeeTheWholeRange) {
  cl_kernel k = kernel(R"(
      global int visits;
      kernel void k(global int* p) {
        atomic_inc(&visits);
        p += 14 * get_global_linear_id();
        *p++ = work_group_reduce_add(1);
        *p++ = get_enqueued_num_sub_groups() == (12 + get_max_sub_group_size() - 1) / get_max_sub_group_size();
        for (int d = 0; d < 2; ++d) {
          *p++ = get_global_size(d), *p++ = get_global_offset(d), *p++ = get_num_groups(d);
          *p++ = get_group_id(d), *p++ = get_local_size(d), *p++ = get_enqueued_local_size(d);
        }
      })",
                       "-cl-std=CL3.0");
  const std::array<size_t, 2> offset{5, 6}, global{10, 7}, local{4, 3};
  cl_mem out = upload(Ints(14 * 70));
  EXPECT_OK(set(k, 0, out));
  queue = make_queue(CL_QUEUE_PROFILING_ENABLE);
  cl_event event = nullptr;
  ASSERT_EQ(clEnqueueNDRangeKernel(queue, k, 2, offset.data(), global.data(), local.data(), 0,
                                   nullptr, &event),
            CL_SUCCESS)
      << heard.back();
  keep(event, clReleaseEvent);
  Ints expected;
  for (int y = 0; y < 7; ++y) {
    for (int x = 0; x < 10; ++x) {
      const int width = x < 8 ? 4 : 2;
      const int height = y < 6 ? 3 : 1;
      expected.insert(expected.end(),
                      {width * height, 1, 10, 5, 3, x / 4, width, 4, 7, 6, 3, y / 3, height, 3});
    }
  }
  EXPECT_EQ(download(out), expected);
  EXPECT_LT(query<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START),
            query<cl_ulong>(clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END));
}

TEST_P(Programs, PartialGroupsNeedTheProgramsLeave) {
  const char* plain = "kernel void k(global int* p) { p[get_global_id(0)] = get_global_size(0); }";
  EXPECT_EQ(run(kernel(plain, "-cl-std=CL2.0"), 3, 2), Ints(3, 3));
  cl_kernel required =
      kernel("__attribute__((reqd_work_group_size(2, 1, 1)))"
             "kernel void k(global int* p) { p[get_global_id(0)] = get_local_size(0); }",
             "-cl-std=CL2.0");
  EXPECT_EQ(run(required, 3, 2), (Ints{2, 2, 1}));
  EXPECT_EQ(launch(required, 3, 4), CL_INVALID_WORK_GROUP_SIZE);
  cl_kernel uniform = kernel(plain, "-cl-std=CL2.0 -cl-uniform-work-group-size");
  EXPECT_OK(set(uniform, 0, upload(Ints(3))));
  EXPECT_EQ(launch(uniform, 3, 2), CL_INVALID_WORK_GROUP_SIZE);
}

} // namespace
} // namespace specfold::test
