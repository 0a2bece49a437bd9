#include "device_test.hpp"
#include "gate.hpp"

#include <thread>

namespace specfold::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;

SPECFOLD_DEVICE_SUITE(Queues);

TEST_P(Queues, RunCommandsInOrder) {
  const Memory data = zeros(100'000);
  const Memory copy = zeros(100'000);
  const Kernel add = kernel("add");
  queue.fill(data, 5, 100'000);
  for (int i = 1; i <= 200; ++i) queue.launch(add, {{100'000}}, data, i);
  queue.copy(copy, data);
  EXPECT_THAT(download<int>(copy), Each(5 + (200 * 201 / 2)));
}

TEST_P(Queues, DoNotBlock) {
  // However quick the kernel has been before.
  const Memory open = upload<int>({1});
  for (int i = 0; i < 20; ++i) queue.launch(kernel("gate"), {{1}}, open).wait();

  Gate gate(queue);
  const Event behind = queue.barrier();
  EXPECT_FALSE(queue.wait_for(2ms));
  EXPECT_FALSE(gate.event.wait_for(1ms));
  EXPECT_FALSE(behind.is_complete());
  gate.open();
  behind.wait();
  EXPECT_TRUE(gate.event.is_complete());
}

TEST_P(Queues, ProgressWithoutAWait) {
  const Event event = queue.launch(kernel("add"), {{1000}}, zeros(1000), 1);
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!event.is_complete() && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  EXPECT_TRUE(event.is_complete());
}

TEST_P(Queues, WaitForEventsOfAnyDevice) {
  const Memory data = zeros(64);
  for (const Device& other : chosen_devices()) {
    const Queue first(other);
    Gate gate(first);
    const Event filled = queue.fill(data, 1, 64, std::array{gate.event});
    EXPECT_FALSE(filled.wait_for(5ms)) << other.info().id;
    gate.open();
    filled.wait();
  }
  EXPECT_THAT(download<int>(data), Each(1));
}

TEST_P(Queues, KeepArgumentsAlive) {
  auto owner = std::make_shared<Memory>(zeros(64));
  const std::weak_ptr<Memory> watch = owner;
  const Memory result = zeros(64);
  Gate gate(queue);
  queue.launch(kernel("reread"), {{64}}, result, Memory::wrap(device, owner->data(), 256, owner));
  owner.reset();
  EXPECT_FALSE(watch.expired());
  gate.open();
  queue.wait();
  EXPECT_TRUE(watch.expired());
  EXPECT_THAT(download<int>(result), Each(1));
}

TEST_P(Queues, FinishTheirWorkWhenDestroyed) {
  const Memory data = zeros(100'000);
  const Event event = Queue(device).launch(kernel("add"), {{100'000}}, data, 4);
  EXPECT_TRUE(event.is_complete());
  EXPECT_THAT(download<int>(data), Each(4));
}

TEST_P(Queues, TimeCommandsWhenAsked) {
  const Queue timed(device, {.profiling = true});
  const Memory data = zeros(1000);
  std::uint64_t previous_end = 0;
  for (int i = 0; i < 10; ++i) {
    const EventTimes times = timed.launch(kernel("add"), {{1000}}, data, 1).times();
    EXPECT_LE(times.submitted, times.started);
    EXPECT_LE(previous_end, times.started);
    EXPECT_LT(times.started, times.ended);
    previous_end = times.ended;
  }
  EXPECT_THAT([&] { queue.barrier().times(); }, fails(errc::profiling, "profiling"));
}

TEST_P(Queues, ServeManyThreads) {
  constexpr int launches = 200;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int id = 0; id < 8; ++id) {
    threads.emplace_back([this, id] {
      InputBundle input = kernels();
      input.set_specialization_constant(0, 100 + (id % 2));
      const Kernel add_constant = kernel("add_constant", input);
      const Queue own = id < 4 ? queue : Queue(device);
      const std::size_t size = id % 3 == 0 ? 64 : 20'000;
      const Memory data = zeros(size);
      for (int i = 0; i < launches; ++i) {
        const Event event = own.launch(add_constant, {{size}}, data);
        if (i % (id + 1) == 0) event.wait();
      }
      own.wait();
      EXPECT_THAT(download<int>(data), Each(launches * (100 + (id % 2))));
    });
  }
}

TEST(Devices, AreNamedBySelectors) {
  for (const Device& device : chosen_devices()) EXPECT_EQ(Device(device.info().id), device);
  EXPECT_THAT([] { Device("gpu"); }, fails(errc::invalid, "expected cpu, cuda"));
  EXPECT_THAT([] { Device("cpu:1"); }, fails(errc::invalid, "no device 'cpu:1'"));
  EXPECT_THAT([] { Device("cpu:x"); }, fails(errc::invalid, "unknown device"));
}

} // namespace
} // namespace specfold::test
