#include "frontend/frontend.hpp"
#include "spirv/reflect.hpp"

#include <gtest/gtest.h>

namespace specfold {
namespace {

// Each kernel's name lists its traits, and each parameter that it writes starts with "out".
constexpr std::string_view traits_source = R"(
  typedef struct { global int* target; } Holder;
  global int* later(global int* p) { return p + 1; }

  kernel void plain(global int* out, global int* in) { out[get_global_id(0)] = *in; }
  kernel void plain_call(global int* out, global int* in) { *later(out) = in[get_global_size(0)]; }
  kernel void plain_choice(global int* out1, global int* out2, constant int* in) {
    *(*in ? out1 : out2) = 1;
  }
  kernel void plain_array(global int* out1, global int* out2, global int* in) {
    global int* both[2] = {out1, out2};
    *both[*in] = 1;
  }
  kernel void plain_vectors(global float* out, global float* in) { vstore4(vload4(1, in), 1, out); }
  kernel void plain_builtin(global float* out1, global float* out2, global float* in) {
    *out1 = fract(*in, out2);
  }
  kernel void groups_id(global int* out) { *out = get_local_id(0); }
  kernel void groups_count(global int* out) { *out = get_num_groups(1); }
  kernel void groups_memory(local int* out) { *out = 1; }
  kernel void groups_synchronizes(global int* out) { barrier(CLK_GLOBAL_MEM_FENCE); *out = 1; }
  kernel void synchronizes_atomic(global int* out, global int* in) { atomic_add(out, *in); }
  kernel void synchronizes_volatile(global int* out, volatile global int* in) { *out = *in; }
  kernel void forges_held(Holder holder) { *holder.target = 1; }
  kernel void forges_loaded(global Holder* in) { *in->target = 1; }
  kernel void forges_number(global int* out, ulong mask) { *(global int*)((ulong)out ^ mask) = 1; }
  kernel void forges_union(global int* out, ulong mask) {
    union { global int* pointer; ulong bits; } pun = {out};
    pun.bits ^= mask;
    *pun.pointer = 1;
  }
)";

class Traits : public testing::TestWithParam<const char*> {};

TEST_P(Traits, MatchWhatTheKernelsDo) {
  const frontend::Loaded loaded =
      frontend::load_opencl_source(traits_source, {{GetParam(), "-cl-std=CL2.0"}});
  const frontend::Unit& unit = loaded.units.front();
  ASSERT_EQ(unit.kernels.size(), 16U);
  for (std::size_t index = 0; const KernelInfo& kernel : unit.kernels) {
    SCOPED_TRACE(kernel.name);
    const auto says = [&](const char* word) { return kernel.name.find(word) != std::string::npos; };
    const spirv::KernelTraits traits =
        spirv::kernel_traits(unit.code(), unit.code().entry_points()[index++]);
    EXPECT_EQ(traits.observes_groups, says("groups"));
    EXPECT_EQ(traits.synchronizes, says("synchronizes"));
    EXPECT_EQ(traits.forges_pointers, says("forges"));
    for (const Parameter& parameter : kernel.parameters)
      EXPECT_EQ(parameter.written, parameter.name.starts_with("out")) << parameter.name;
  }
}

INSTANTIATE_TEST_SUITE_P(Spirv, Traits, testing::Values("-O0", "-O2"));

} // namespace
} // namespace specfold
