// The CPU device's fills beside a plain streaming-store loop, and the cost of a launch from C++.

#include <specfold/specfold.hpp>

#include <benchmark/benchmark.h>

#include <thread>

namespace {

using namespace specfold;

constexpr std::size_t fill_bytes = std::size_t{256} << 20;

void stream_stores(std::byte* to, std::size_t bytes) {
  using Vector = int __attribute__((vector_size(16)));
  for (Vector& vector : std::span(reinterpret_cast<Vector*>(to), bytes / sizeof(Vector)))
    __builtin_nontemporal_store(Vector{1, 2, 3, 4}, &vector);
  benchmark::ClobberMemory();
}

void streaming_loop(benchmark::State& state) {
  const Device device("cpu");
  const Memory memory(device, fill_bytes);
  auto* start = static_cast<std::byte*>(memory.data());
  const unsigned count = device.info().compute_units;
  const std::size_t share = fill_bytes / count / 64 * 64;
  stream_stores(start, fill_bytes);
  const auto repeat = [&](unsigned index) {
    for (auto turn = state.max_iterations; turn != 0; --turn)
      stream_stores(start + (index * share), share);
  };
  while (state.KeepRunningBatch(state.max_iterations)) {
    std::vector<std::jthread> threads;
    for (unsigned index = 1; index < count; ++index) threads.emplace_back(repeat, index);
    repeat(0);
  }
  state.SetBytesProcessed(state.iterations() * fill_bytes);
}

void fill(benchmark::State& state) {
  const Queue queue("cpu");
  const Memory memory = queue.allocate(fill_bytes);
  Bytes pattern(state.range());
  // Cache lines of zeros are written faster on some processors.
  for (std::size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<std::byte>(i + 1);
  const auto run = [&] { queue.fill_bytes(memory, pattern, fill_bytes / pattern.size()).wait(); };
  run();
  for ([[maybe_unused]] const auto turn : state) run();
  state.SetBytesProcessed(state.iterations() * fill_bytes);
}

void launch_and_wait(benchmark::State& state) {
  const Queue queue("cpu");
  const Kernel triad = load("bench/kernels/triad.spv").build(queue.device()).get_kernel("triad");
  const auto items = static_cast<std::size_t>(state.range());
  const Memory in = queue.allocate(items * sizeof(float));
  const Memory out = queue.allocate(items * sizeof(float));
  queue.fill(in, 1.0F, items);
  const auto run = [&] { queue.launch(triad, {{items}, {64}}, out, in, in).wait(); };
  run();
  for ([[maybe_unused]] const auto turn : state) run();
}

BENCHMARK(streaming_loop)->UseRealTime()->Unit(benchmark::kMillisecond);
BENCHMARK(fill)->RangeMultiplier(2)->Range(1, 16)->Arg(3)->Arg(129)->UseRealTime()->Unit(
    benchmark::kMillisecond);
BENCHMARK(launch_and_wait)->RangeMultiplier(4)->Range(64, 1 << 20)->UseRealTime();

} // namespace

BENCHMARK_MAIN();
