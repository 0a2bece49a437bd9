#include "device_test.hpp"

#include <numeric>
#include <thread>

namespace specfold::test {
namespace {

using testing::Each;
using testing::ElementsAre;

std::uint64_t compilations() { return cache_statistics().misses; }

SPECFOLD_DEVICE_SUITE(Arguments);

TEST_P(Arguments, AreConvertedToTheDeclaredTypes) {
  const Memory integers = zeros(8);
  const Memory reals = zeros(8);
  queue.launch(kernel("scalars"), {{1}}, integers, reals, -3, 0xffff, true, INT64_MIN, 0.1, 2,
               Value::List{1.5, 2.5, 3});
  EXPECT_THAT(download<std::int64_t>(integers), ElementsAre(-3, -1, 1, INT64_MIN));
  EXPECT_THAT(download<double>(reals), ElementsAre(0.1F, 2, 1.5, 3));
}

TEST_P(Arguments, ThatDoNotFitAreRefusedByName) {
  const Kernel add = kernel("add");
  const Memory data = zeros(2);
  const auto launch = [&](const auto&... arguments) {
    return [=, this] { queue.launch(add, {{1}}, arguments...); };
  };
  EXPECT_THAT(launch(data), fails(errc::kernel_argument, "takes 2 arguments"));
  EXPECT_THAT(launch(data, 1, 2), fails(errc::kernel_argument, "takes 2 arguments"));
  EXPECT_THAT(launch(data, 1.5), fails(errc::kernel_argument, "parameter 1 'amount'"));
  EXPECT_THAT(launch(data, 1LL << 32), fails(errc::kernel_argument, "does not fit i32"));
  EXPECT_THAT(launch(1, 1), fails(errc::kernel_argument, "expected memory"));
  EXPECT_THAT(launch(Local{4}, 1), fails(errc::kernel_argument, "expected memory"));
  EXPECT_THAT(launch(data.slice(1, 4), 1), fails(errc::kernel_argument, "not aligned"));
  launch(data, 1)();
  EXPECT_THAT(download<int>(data), ElementsAre(1, 0));
}

TEST_P(Arguments, StructsTravelAsBytesOrAsLeaves) {
  struct Record {
    char tag;
    struct {
      std::int64_t wide;
      std::int16_t narrow;
    } inner;
    void* target;
    char last;
  };
  const Memory out = zeros(5);
  queue.launch(kernel("unpack"), {{1}}, Record{1, {2LL << 32, 3}, out.data(), 4}, 5);
  EXPECT_THAT(download<int>(out), ElementsAre(1, 2, 3, 4, 5));
  queue.launch(kernel("unpack"), {{1}}, Value::List{6, 7LL << 32, 8, out, 9}, 10);
  EXPECT_THAT(download<int>(out), ElementsAre(6, 7, 8, 9, 10));
}

TEST_P(Arguments, LocalMemoryIsSeparate) {
  const Memory data = upload<int>({1, 2, 3, 4, 5, 6});
  const Kernel reverse = kernel("reverse_groups");
  queue.launch(reverse, {{6}, {3}}, data, Local{3}, Local{12});
  EXPECT_THAT(download<int>(data), ElementsAre(3, 2, 1, 6, 5, 4));
  const Local all{device.info().local_memory_bytes};
  EXPECT_THAT([&] { queue.launch(reverse, {{6}, {3}}, data, all, all); },
              fails(errc::memory_allocation, "local memory"));
}

TEST_P(Arguments, MayOverlapAfterALaunchWhereTheyDidNot) {
  const Kernel reread = kernel("reread");
  const Memory data = zeros(256);
  queue.launch(reread, {{256}}, data, zeros(256));
  EXPECT_THAT(download<int>(data), Each(1));
  queue.launch(reread, {{256}}, data, data);
  EXPECT_THAT(download<int>(data), Each(4));
}

SPECFOLD_DEVICE_SUITE(Ranges);

TEST_P(Ranges, RunEachWorkItemOnce) {
  const Kernel count = kernel("count_items");
  for (const Range& range :
       {Range{1}, Range{65537}, Range{131, 257}, Range{512, 256}, Range{7, 1009}, Range{3, 5, 7}}) {
    std::size_t items = 1;
    for (std::size_t d = 0; d < range.dimensions(); ++d) items *= range[d];
    std::vector<int> expected(items, 1);
    expected.resize(items + 2048);
    const Memory counts = zeros(expected.size());
    queue.launch(count, {range}, counts);
    EXPECT_TRUE(download<int>(counts) == expected) << items;
  }
}

TEST_P(Ranges, TakeOffsetsPast32Bits) {
  const Memory out = zeros(6);
  queue.launch(kernel("last_item"), {.global = {10, 20, 3}, .offset = {1, 2, 3}}, out);
  EXPECT_THAT(download<std::uint64_t>(out), ElementsAre(10, 21, 5));
  queue.launch(kernel("last_item"), {.global = {10}, .offset = {1ULL << 40}}, out);
  EXPECT_THAT(download<std::uint64_t>(out), ElementsAre((1ULL << 40) + 9, 0, 0));
}

TEST_P(Ranges, AreChecked) {
  const Memory data = zeros(10);
  const auto launch = [&](const NdRange& range) {
    return [=, this] { queue.launch(kernel("add"), range, data, 1); };
  };
  EXPECT_THAT(launch({{10}, {3}}), fails(errc::nd_range, "does not divide"));
  EXPECT_THAT(launch({{10}, {0}}), fails(errc::nd_range, "zero"));
  EXPECT_THAT(launch({{10}, {1, 1}}), fails(errc::nd_range, "dimensions"));
  EXPECT_THAT(launch({{1 << 20}, {1 << 20}}), fails(errc::nd_range, "too large"));
  EXPECT_THAT(launch({{1ULL << 32, 1ULL << 32}}), fails(errc::nd_range, "overflows"));
  launch({{0}})();
  EXPECT_THAT(download<int>(data), Each(0));
}

SPECFOLD_DEVICE_SUITE(Specializations);

TEST_P(Specializations, CompileOnceForEachValueThatAKernelReads) {
  const Memory data = zeros(1);
  InputBundle input = kernels();
  const std::uint64_t before = compilations();
  for (const int value : {1000, 2000, 1000}) {
    input.set_specialization_constant(0, value);
    input.set_specialization_constant(1, data.size() + compilations());
    queue.launch(kernel("add_constant", input), {{1}}, data);
  }
  EXPECT_THAT(download<int>(data), ElementsAre(4000));
  EXPECT_EQ(compilations() - before, 2);
}

TEST_P(Specializations, TellZeroFromMinusZero) {
  const Memory out = zeros(1);
  InputBundle input = kernels();
  for (const float value : {0.0F, -0.0F}) {
    input.set_specialization_constant(1, value);
    queue.launch(kernel("store_constant", input), {{1}}, out);
    EXPECT_THAT(download<std::uint32_t>(out), ElementsAre(std::bit_cast<std::uint32_t>(value)));
  }
}

TEST_P(Specializations, AreSharedBetweenThreads) {
  InputBundle input = kernels();
  input.set_specialization_constant(0, 3000);
  const std::uint64_t before = compilations();
  std::array<std::thread, 8> threads;
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const Memory data = zeros(1);
      queue.launch(kernel("add_constant", input), {{1}}, data);
      EXPECT_THAT(download<int>(data), ElementsAre(3000));
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(compilations() - before, 1);
}

TEST_P(Specializations, FoldNamedParameters) {
  const Kernel add = kernels().build(device, {.folded_parameters = {"amount"}}).get_kernel("add");
  const Memory data = zeros(1);
  const std::uint64_t before = compilations();
  for (const int amount : {-11, 500, -11}) queue.launch(add, {{1}}, data, amount);
  EXPECT_THAT(download<int>(data), ElementsAre(478));
  EXPECT_EQ(compilations() - before, 2);
  EXPECT_THAT([&] { kernels().build(device, {.folded_parameters = {"data"}}); },
              fails(errc::invalid, "cannot fold parameter 'data'"));
}

TEST_P(Specializations, ShareVariablesWithinABundle) {
  const ExecutableBundle first = kernels().build(device);
  const ExecutableBundle second = kernels().build(device);
  const auto total_of = [&](const ExecutableBundle& bundle) {
    const Memory out = zeros(1);
    queue.launch(bundle.get_kernel("read_total"), {{1}}, out);
    return download<int>(out).front();
  };
  queue.launch(first.get_kernel("add_to_total"), {{1}}, 2);
  EXPECT_EQ(total_of(first), 42);
  EXPECT_EQ(total_of(second), 40);
  EXPECT_EQ(total_of(join(std::array{first})), 42);
}

TEST(NarrowGroups, AreMergedWhereTheKernelCannotTell) {
  const Queue queue("cpu");
  const Kernel count = kernels().build(queue.device()).get_kernel("count_items");
  for (const std::size_t width : {512, 524}) {
    std::vector<int> expected(width * 256, 1);
    expected.resize(expected.size() + 64);
    std::vector<int> counts(expected.size());
    queue.launch(count, {{width, 256}, {4, 4}}, counts.data()).wait();
    EXPECT_TRUE(counts == expected);
    EXPECT_GT(count.report().vector_width, 4);
  }
}

TEST(Variants, AreCapped) {
  const Queue queue("cpu");
  const Kernel add = kernels().build(queue.device()).get_kernel("add");
  std::vector<int> data(41);
  const std::uint64_t before = compilations();
  for (std::size_t size = 1; size <= 40; ++size)
    queue.launch(add, {{size}, {size}}, data.data(), 1);
  queue.wait();
  EXPECT_LE(compilations() - before, 17);
  std::vector<int> expected(41);
  std::iota(expected.rbegin(), expected.rend(), 0);
  EXPECT_EQ(data, expected);
}

} // namespace
} // namespace specfold::test
