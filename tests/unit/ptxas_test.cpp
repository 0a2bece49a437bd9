// NVIDIA's assembler accepts the code that only a launch brings about.

#include "codegen/nvptx/compile.hpp"
#include "frontend/frontend.hpp"
#include "spirv/transform.hpp"
#include "support/files.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <filesystem>

namespace specfold::codegen::nvptx {
namespace {

constexpr std::string_view variants_source = R"(
  kernel void transposed(global float* out, global const float* in, int n) {
    const int i = get_global_id(0) * n + get_global_id(1);
    out[i] = in[i] / in[i + 1];
  }
  kernel void guarded(global uchar* out, global const short* in, global int* count, int n) {
    const int i = get_global_id(0);
    if (i >= n) return;
    if (in[i] > 0) out[atomic_inc(count)] = in[i];
  }
  kernel void with_local_argument(global int* out, global const int* in, local int* ids, int use) {
    local int* chosen = use ? ids : 0;
    ids[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int* any = chosen;
    out[get_global_id(0)] = any ? any[get_local_id(0) ^ 1] : 0;
  }
  kernel void collective(global float* out, global const float* in) {
    const int i = get_global_id(0);
    if (i & 1) {
      if (in[i] < 0) return;
      out[i + 1] = 0;
    }
    out[i] = work_group_reduce_add(in[i]);
    printf("%*.*F\n", i, i, in[i]);
  }
  kernel void acquires(global int* out, global const int* data, global atomic_int* flag) {
    const int before = data[get_global_id(0)];
    if (atomic_exchange_explicit(flag, before, memory_order_acquire, memory_scope_device))
      out[get_global_id(0)] = data[get_global_id(0)];
  }
)";

std::vector<LaunchFacts> launch_variants() {
  std::vector<LaunchFacts> variants;
  for (const auto group : {std::array{256U, 1U, 1U}, std::array{16U, 16U, 1U}}) {
    const std::uint8_t dimensions = group[1] == 1 ? 1 : 3;
    variants.push_back({.aligned_pointers = ~0ULL,
                        .unaliased_pointers = ~0ULL,
                        .group_size = group,
                        .zero_offset = true,
                        .small_range = true,
                        .small_buffers = true,
                        .plentiful = true,
                        .whole_tiles = dimensions,
                        .small_local_arguments = true});
    // Partial tiles, 64-bit IDs and nothing known of the buffers.
    variants.push_back({.group_size = group, .plentiful = true, .long_dimensions = dimensions});
  }
  variants.push_back({.group_size = {7, 5, 3}, .ragged = true, .small_range = true});
  return variants;
}

Program compile_variant(const spirv::Module& whole, const spirv::EntryPoint& entry,
                        LaunchFacts facts) {
  const spirv::Module module = spirv::freeze(spirv::extract_kernel(whole, entry), {});
  const spirv::EntryPoint& kernel = module.entry_points().front();
  const spirv::KernelTraits traits = spirv::kernel_traits(module, kernel);
  facts.ragged &= !traits.observes_groups;
  return compile({module, spirv::reflect_kernel(module, kernel), traits, facts},
                 Target::named("sm_90"));
}

bool assembles(const std::string& ptx) {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a literal.
  std::FILE* input = popen("ptxas -arch=sm_90 -O0 -o /dev/null -", "w");
  if (input == nullptr) return false;
  std::fwrite(ptx.data(), 1, ptx.size(), input);
  return pclose(input) == 0;
}

spirv::Module variants_module() {
  return frontend::load_opencl_source(variants_source, {{"-cl-std=CL2.0"}}).units.front().code();
}

TEST(Ptxas, AssemblesEveryVariant) {
  // NOLINTNEXTLINE(bugprone-command-processor): the command is a literal.
  if (std::system("command -v ptxas >/dev/null") != 0) GTEST_SKIP() << "ptxas is not on the PATH";
  std::vector modules{variants_module()};
  for (const auto& file : std::filesystem::directory_iterator("bench/kernels"))
    if (file.path().extension() == ".spv")
      modules.push_back(spirv::Module::parse(read_file(file.path())));

  std::vector<Shape> shapes;
  for (const spirv::Module& module : modules) {
    for (const spirv::EntryPoint& entry : module.entry_points()) {
      for (const LaunchFacts& facts : launch_variants()) {
        const Program program = compile_variant(module, entry, facts);
        EXPECT_TRUE(assembles(program.text)) << program.text;
        shapes.push_back(program.shape);
      }
    }
  }
  const auto includes = [&](auto kind) { return std::ranges::any_of(shapes, kind); };
  EXPECT_TRUE(includes([](const Shape& shape) { return shape.groups_per_block > 1; }));
  EXPECT_TRUE(includes([](const Shape& shape) {
    return shape.groups_per_block == 1 && shape.items_per_thread[0] > 1;
  }));
  EXPECT_TRUE(includes([](const Shape& shape) { return shape.items_per_thread[1] > 1; }));
}

TEST(Nvptx, NeitherAStaleCacheNorTheActiveMaskIsTrusted) {
  const spirv::Module module = variants_module();
  for (const spirv::EntryPoint& entry : module.entry_points()) {
    const Program program = compile_variant(module, entry, launch_variants().front());
    EXPECT_THAT(program.text, testing::Not(testing::HasSubstr("activemask")));
    if (program.entry == "acquires" || program.entry == "transposed")
      EXPECT_EQ(program.text.find(".nc.") == std::string::npos, program.entry == "acquires");
  }
}

} // namespace
} // namespace specfold::codegen::nvptx
