// What the PTX of ordinary kernels must look like to be fast.

#include "codegen/nvptx/compile.hpp"
#include "frontend/frontend.hpp"
#include "specfold/error.hpp"
#include "spirv/transform.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <regex>

namespace specfold::codegen::nvptx {
namespace {

constexpr LaunchFacts middling_launch{.aligned_pointers = ~0ULL,
                                      .unaliased_pointers = ~0ULL,
                                      .group_size = {64, 1, 1},
                                      .zero_offset = true,
                                      .small_range = true,
                                      .small_buffers = true};

LaunchFacts middling_but(bool LaunchFacts::* fact) {
  LaunchFacts facts = middling_launch;
  facts.*fact = true;
  return facts;
}

std::string ptx_of(const std::string& body, const LaunchFacts& facts = middling_launch,
                   const Variant& variant = {}) {
  const std::string source = "kernel void k(global float* out, global const float* in, int n) {"
                             "const int id = get_global_id(0); float sum = 0;" +
                             body + "out[id] = sum; }";
  const spirv::Module module =
      spirv::freeze(frontend::load_opencl_source(source, {}).units.front().code(), {});
  const spirv::EntryPoint& kernel = module.entry_points().front();
  return compile({module, spirv::reflect_kernel(module, kernel),
                  spirv::kernel_traits(module, kernel), facts, 0, variant},
                 Target::named("sm_90"))
      .text;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != text.npos; at += part.size()) ++count;
  return count;
}

std::string repeated(std::string_view statement, unsigned times) {
  std::string text;
  for (unsigned index = 0; index < times; ++index)
    text += fmt::format(fmt::runtime(statement), index);
  return text;
}

TEST(NvptxCode, AStridedLoopLoadsInBatchesUnlessThreadsAbound) {
  const std::string loop = "for (int i = id; i < n; i += get_global_size(0)) sum += in[i];";
  EXPECT_GT(occurrences(ptx_of(loop), "ld.global"), 8);
  EXPECT_EQ(occurrences(ptx_of(loop, middling_but(&LaunchFacts::plentiful)), "ld.global"), 1);
}

TEST(NvptxCode, ADraftIsRefusedUnlessItsLaunchIsProvedShort) {
  const auto draft = [](const std::string& body, std::uint64_t n) {
    return ptx_of(body, middling_launch, {{.draft = 10'000}, {{2, 0, n}}, {64, 1, 1}});
  };
  const std::string strided = "for (int i = id; i < n; i += get_global_size(0)) sum += in[i];";
  EXPECT_EQ(occurrences(draft(strided, 6400), "ld.global"), 1);
  EXPECT_THROW(draft(strided, 640'000), Error);
  const std::string nest = "for (int j = 0; j < n; ++j) for (int i = 0; i < n; ++i) sum += in[i];";
  EXPECT_NO_THROW(draft(nest, 20));
  EXPECT_THROW(draft(nest, 200), Error);
  EXPECT_THROW(draft("while (sum < 1) sum += in[id];", 0), Error);
  EXPECT_THROW(draft("float big[999] = {0}; big[id] = 1; sum = big[(int)in[id]];", 0), Error);
}

TEST(NvptxCode, AnArgumentThatEveryRoundTestsIsTestedOnce) {
  const std::string rounds =
      repeated("out[id + 64 * {0} + 64] = n == 0 ? {0} : in[id + 64 * {0}] + 1;", 12);
  EXPECT_LE(occurrences(ptx_of(rounds), " bra "), 2);
}

TEST(NvptxCode, OnlyDataThatCannotChangeIsLoadedATurnAhead) {
  const std::string loop = R"(
    local float tile[64];
    for (int base = 0; base < n; base += 64) {
      tile[id % 64] = in[base + id];
      barrier(CLK_LOCAL_MEM_FENCE);
      sum += tile[63 - id % 64];
      barrier(CLK_LOCAL_MEM_FENCE);
    })";
  EXPECT_EQ(occurrences(ptx_of(loop), "ld.global"), 2);
  EXPECT_EQ(occurrences(ptx_of(loop, {}), "ld.global"), 1);
}

TEST(NvptxCode, AnInnerLoopMayComputeTheNextTurnsCounter) {
  const std::string loop = R"(
    local float tile[64];
    for (int t = 0; t < n; ++t) {
      tile[id % 64] = in[t * 64 + id];
      barrier(CLK_LOCAL_MEM_FENCE);
      for (int j = 0; j < 250; ++j)
        for (int k = 0; k < get_local_size(0) / 20; ++k) sum += tile[(j + k) % 64] * (t + k);
      barrier(CLK_LOCAL_MEM_FENCE);
    })";
  EXPECT_EQ(occurrences(ptx_of(loop), "ld.global"), 2);
}

TEST(NvptxCode, FewThreadsLoadAheadOfBranches) {
  const std::string ptx = ptx_of(repeated("if (in[{0} * n + id] > 1) out[{0} * n + id] = 2;", 4),
                                 middling_but(&LaunchFacts::scarce));
  EXPECT_LT(ptx.rfind("ld.global"), ptx.find("st.global"));
}

TEST(NvptxCode, RegistersAreLimitedOnlyIfThreadsCanUseTheRoom) {
  const std::string loop =
      "for (int i = 0; i < n; ++i) {" + repeated("sum += in[{} * n + i * id];", 16) + "}";
  EXPECT_THAT(ptx_of(loop), testing::HasSubstr(".minnctapersm 16"));
  EXPECT_EQ(occurrences(ptx_of(loop, middling_but(&LaunchFacts::scarce)), ".minnctapersm"), 0);
}

TEST(NvptxCode, AKernelThatSpillsKeepsNoPointersForItsLoops) {
  const auto steps_a_pointer = [](unsigned sums) {
    const std::string ptx = ptx_of(repeated("float s{0} = {0};", sums) +
                                   "\n#pragma nounroll\nfor (int i = 0; i < n; ++i) {" +
                                   repeated("s{0} = s{0} * in[64L * i + id] + {0};", sums) + "}" +
                                   repeated("out[64 * {0} + id] = s{0};", sums));
    return std::regex_search(ptx, std::regex(R"(add\.s64\s+(%rd\d+), \1,)"));
  };
  EXPECT_TRUE(steps_a_pointer(8));
  EXPECT_FALSE(steps_a_pointer(260));
}

TEST(NvptxCode, ASineAndItsCosineShareTheirReduction) {
  EXPECT_EQ(occurrences(ptx_of("sum = sin(in[id]) * cos(in[id]);"), "call"),
            occurrences(ptx_of("sum = sin(in[id]);"), "call"));
}

TEST(NvptxCode, OnlyAnAngleThatMayBeHugeNeedsTheLongReduction) {
  EXPECT_EQ(occurrences(ptx_of("sum = sin(0.1f * get_local_id(0));"), ".func"), 0);
  EXPECT_GT(occurrences(ptx_of("sum = sin(2000.0f * get_local_id(0));"), ".func"), 0);
}

TEST(NvptxCode, TermsAreSummedAsTheyCome) {
  const std::string ptx = ptx_of(
      "double total = 0;" + repeated("total += sin((double)in[id] + {});", 8) + "sum = total;");
  // The last branch of the kernel is in the last sine.
  const std::size_t end = ptx.find("st.global");
  const std::size_t start = ptx.rfind("bra", end);
  EXPECT_LT(occurrences(ptx.substr(start, end - start), "fma.rn.f64"), 20);
}

TEST(NvptxCode, ManyLoopsOrCallsAreNotEachExpanded) {
  for (const char* statement :
       {"if (sum > {0}) for (int i = 0; i < n; ++i) sum = 3 * sum + in[i * n + id + {0}];",
        "sum = pow(sum, in[id] + {});"})
    EXPECT_LT(ptx_of(repeated(statement, 80)).size(), 6 * ptx_of(repeated(statement, 8)).size());
}

TEST(NvptxCode, AVeryLongRunOfLoadsIsCut) {
  const std::string load = "sum = 3 * sum + in[id + 5 * {}];";
  EXPECT_EQ(occurrences(ptx_of(repeated(load, 200)), "bra"), 0);
  EXPECT_GT(occurrences(ptx_of(repeated(load, 600)), "bra"), 0);
}

} // namespace
} // namespace specfold::codegen::nvptx
