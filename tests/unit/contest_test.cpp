// The search for a fastest variant, on a device whose launches take what each test says.

#include "runtime/background.hpp"
#include "runtime/launch/specialization.hpp"
#include "specfold/cache.hpp"
#include "specfold/error.hpp"
#include "support/files.hpp"
#include "support/host.hpp"

#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <latch>

namespace specfold::runtime {
namespace {

using namespace std::chrono_literals;

KernelInfo kernel_of_two_numbers() {
  const Layout number{"i32", 4, 4, {{ScalarType::i32, 0}}};
  KernelInfo info;
  for (const char* name : {"size", "step"})
    info.parameters.push_back({.name = name, .kind = ParameterKind::scalar, .layout = number});
  return info;
}

/// Its code is the description of a variant.
class PaperDevice final : public backend::Device {
public:
  struct Text final : backend::Executable {
    const KernelReport& report() const override { return plain; }
    KernelReport plain;
    std::string variant;
  };

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<backend::Queue> create_queue(const QueueOptions&) override { return nullptr; }
  void* allocate(std::size_t, MemoryKind) override { return nullptr; }
  void release(void*, std::size_t, MemoryKind) noexcept override {}
  std::optional<MemoryKind> kind_of(const void*) const override { return {}; }
  std::optional<backend::Extents> free_group_size(const backend::Extents&) const override {
    return {};
  }
  codegen::LaunchFacts useful_facts(const codegen::LaunchFacts& all) const override { return all; }
  std::string code_identity() const override { return "paper"; }

  codegen::Offer offer_variants(const codegen::Request&, const KernelReport&) const override {
    return {{{.vector_width = 3}, {.unrolling = 4}, {.coarsening = 2}}, 0.1};
  }

  std::uint32_t draft_allowance(const codegen::Request&, std::uint64_t) const override {
    return allowance;
  }

  Bytes compile(const codegen::Request& request) override {
    ++compilations;
    before_compiling(request.variant);
    if (request.variant.knobs.vector_width == 3) throw Error(errc::build, "no such width");
    const std::string text = "#" + describe(request.variant, request.info);
    return {as_bytes(text).begin(), as_bytes(text).end()};
  }

  std::unique_ptr<backend::Executable> load(const KernelInfo&,
                                            std::span<const std::byte> code) override {
    auto text = std::make_unique<Text>();
    text->variant = as_text(code.subspan(1));
    return text;
  }

  std::atomic<int> compilations;
  std::uint32_t allowance = 0;
  std::function<void(const codegen::Variant&)> before_compiling = [](const codegen::Variant&) {};

private:
  DeviceInfo info_;
};

class ContestTest : public testing::Test {
protected:
  ContestTest() {
    if (const char* folder = std::getenv("SPECFOLD_CACHE")) outer_cache_ = folder;
    setenv("SPECFOLD_CACHE", mkdtemp(cache_.data()), 1);
    start();
  }

  ~ContestTest() override {
    std::filesystem::remove_all(cache_);
    if (outer_cache_)
      setenv("SPECFOLD_CACHE", outer_cache_->c_str(), 1);
    else
      unsetenv("SPECFOLD_CACHE");
  }

  /// As a new process would.
  void start(Variants mode = Variants::automatic) {
    static auto& devices = *new std::list<PaperDevice>; // The cache in memory outlives a test.
    device = &devices.emplace_back();
    const Contest::Subject subject{*device, {.info = kernel_of_two_numbers()}, {}, mode};
    contest.emplace(subject, find_or_compile(*device, subject.request, subject.digest));
  }

  /// Returns the variant that ran.
  std::string launch(std::int32_t size, std::uint64_t range = 64) {
    const std::array arguments{size, ++step_};
    backend::Launch launch{.arguments = std::as_bytes(std::span(arguments)),
                           .global_size = {range, 1, 1}};
    contest->direct(launch, false);
    const std::string& variant = static_cast<const PaperDevice::Text*>(launch.executable)->variant;
    double factor = noise() * static_cast<double>(range) / 64;
    for (const auto& [word, effect] : effects) {
      if (variant.find(word) == variant.npos) continue;
      factor *= effect;
      ++launches_with[word];
    }
    const auto time = std::chrono::duration_cast<std::chrono::nanoseconds>(factor * launch_time);
    if (launch.stopwatch) launch.stopwatch->stop({time, time});
    wait_for_background(Errand::variant);
    return variant;
  }

  std::string settle(std::int32_t size, int launches = 2000) {
    for (int i = 0; i < launches; ++i) launch(size);
    return contest->report().variant;
  }

  PaperDevice* device = nullptr;
  std::optional<Contest> contest;
  std::chrono::nanoseconds launch_time = 20ms;
  std::map<std::string, double> effects{{"size =", 0.8}, {"unrolling", 0.8}, {"coarsening", 3}};
  std::map<std::string, int> launches_with;
  std::function<double()> noise = [] { return 1; };
  const std::string best = "folded size = 7, range = 64; unrolling 4";

private:
  std::string cache_ = std::filesystem::temp_directory_path() / "specfold-contest-XXXXXX";
  std::optional<std::string> outer_cache_;
  std::int32_t step_ = 1 << 20;
};

TEST_F(ContestTest, WinnersAddUpAndNeitherALoserNorAFailureCostsMuch) {
  EXPECT_EQ(settle(7), best);
  EXPECT_EQ(launches_with["coarsening"], 3);
  EXPECT_EQ(device->compilations, 5);
}

TEST_F(ContestTest, WhatIsFoldedIsCheckedAtEveryLaunch) {
  ASSERT_EQ(settle(7), best);
  EXPECT_EQ(launch(8), "");
  EXPECT_EQ(launch(7, 65), "");
  EXPECT_EQ(launch(7), best);
}

TEST_F(ContestTest, ANewPhaseGetsItsOwnVariantAndTheOldKeepsIts) {
  ASSERT_EQ(settle(7, 500), best);
  EXPECT_EQ(settle(9), "folded size = 9, range = 64; unrolling 4");
  EXPECT_EQ(launch(7), best);
}

TEST_F(ContestTest, ALaterProcessStartsWithTheWinnerAndTriesNothingAgain) {
  ASSERT_EQ(settle(7), best);
  start();
  launches_with.clear();
  EXPECT_EQ(launch(7), best);
  EXPECT_EQ(settle(7), best);
  EXPECT_EQ(device->compilations, 0);
  EXPECT_EQ(launches_with["coarsening"], 0);

  start(Variants::off);
  EXPECT_EQ(settle(7), "");
}

TEST_F(ContestTest, NothingIsCompiledUntilTheKernelHasEarnedIt) {
  launch_time = 1ms;
  settle(7, 99);
  EXPECT_EQ(device->compilations, 1);
  EXPECT_NE(settle(7, 100'000), "");
}

TEST_F(ContestTest, TheShortestLaunchesAreLeftAlone) {
  launch_time = 5us;
  settle(7, 100'000);
  EXPECT_EQ(device->compilations, 1);
}

TEST_F(ContestTest, OutliersDoNotDecide) {
  std::minstd_rand dice(1); // NOLINT(bugprone-random-generator-seed): the test must repeat.
  noise = [&] { return dice() % 10 == 0 ? 20 : 1 + (static_cast<double>(dice() % 100) / 1000); };
  EXPECT_EQ(settle(7), best);
}

TEST_F(ContestTest, OnlyLikeLaunchesAreCompared) {
  effects = {{"folded", 1.1}, {"unrolling", 0.9}, {"coarsening", 1.1}};
  for (int i = 0; i < 3000; ++i) launch(7, 64 << (i % 3 * 2));
  EXPECT_EQ(contest->report().variant, "unrolling 4");
}

class DraftTest : public ContestTest {
protected:
  void SetUp() override {
    if (usable_threads() < 2) GTEST_SKIP() << "there is no spare core";
    device->allowance = 1000;
  }

  /// Of another kernel than the contest's.
  Specialization specialize(Variants mode = Variants::automatic) const {
    return Specialization(
        {*device, {.info = kernel_of_two_numbers(), .vector_width = 1}, {}, mode});
  }

  static std::string draft_of(Specialization& code) {
    const std::array<std::int32_t, 2> arguments{7, 9};
    const backend::Executable* draft =
        code.draft({.arguments = std::as_bytes(std::span(arguments)), .global_size = {64, 1, 1}});
    return draft != nullptr ? static_cast<const PaperDevice::Text*>(draft)->variant : "none";
  }
};

TEST_F(DraftTest, OnlyTheFirstLaunchGetsOneAndItDoesNotWaitForTheFirstCode) {
  std::latch gate(1);
  device->before_compiling = [&](const codegen::Variant& variant) {
    if (!variant.is_draft()) gate.wait();
  };
  const CacheStatistics before = cache_statistics();
  Specialization code = specialize();
  EXPECT_EQ(draft_of(code), "folded size = 7, step = 9, range = 64; draft");
  EXPECT_EQ(draft_of(code), "none");
  gate.count_down();
  EXPECT_EQ(cache_statistics().misses, before.misses + 1);
  EXPECT_EQ(code.contest().report().variant, "");
  EXPECT_EQ(cache_statistics().memory_hits, before.memory_hits);
}

TEST_F(DraftTest, ALaterProcessFindsTheFirstCodeOfAKernelThatRanOnce) {
  {
    Specialization code = specialize();
    ASSERT_NE(draft_of(code), "none");
  }
  wait_for_background(Errand::first_code);
  start();
  device->allowance = 1000;
  Specialization code = specialize();
  EXPECT_EQ(draft_of(code), "none");
  code.contest();
  EXPECT_EQ(device->compilations, 0);
}

TEST_F(DraftTest, AFailureIsReportedOnlyForTheFirstCode) {
  device->before_compiling = [](const codegen::Variant& variant) {
    throw Error(errc::build, variant.is_draft() ? "too long" : "no room");
  };
  Specialization code = specialize();
  EXPECT_EQ(draft_of(code), "none");
  EXPECT_THAT([&] { code.contest(); }, testing::ThrowsMessage<Error>(testing::EndsWith("no room")));
}

TEST_F(DraftTest, ThereIsNoneWithoutVariants) {
  Specialization code = specialize(Variants::off);
  EXPECT_EQ(draft_of(code), "none");
}

} // namespace
} // namespace specfold::runtime
