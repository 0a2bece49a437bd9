// Statuses, callbacks, user events, host tasks and out-of-order queues, alike on every back end.

#include "device_test.hpp"
#include "gate.hpp"

#include <filesystem>
#include <future>
#include <latch>
#include <thread>

namespace specfold::test {
namespace {

using namespace std::chrono_literals;
using testing::Each;
using testing::ElementsAre;

SPECFOLD_DEVICE_SUITE(Commands);

std::array<Event, 1> just(const Event& event) { return {event}; }

bool comes_to(const Event& event, EventStatus status) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (event.status() != status && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  return event.status() == status;
}

std::ptrdiff_t thread_count() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_P(Commands, PassThroughEachStatus) {
  const Memory flag = queue.allocate(sizeof(int), MemoryKind::host);
  const std::atomic_ref open(*static_cast<int*>(flag.data()));
  open = 0;
  const UserEvent user;
  const Event held = queue.submit(kernel("gate"), {{1}}, std::array<Value, 1>{flag}, just(user));
  const Event behind = queue.marker();
  EXPECT_EQ(user.status(), EventStatus::submitted);
  EXPECT_EQ(held.status(), EventStatus::queued);
  EXPECT_EQ(behind.status(), EventStatus::queued);

  user.complete();
  EXPECT_TRUE(comes_to(held, EventStatus::running));
  EXPECT_TRUE(comes_to(behind, EventStatus::submitted));
  open = 1;
  behind.wait();
  EXPECT_EQ(held.status(), EventStatus::complete);
}

TEST_P(Commands, CallBackOnceWithoutAWait) {
  const UserEvent user;
  const Event event = queue.fill(zeros(64), 1, 64, just(user));
  std::promise<EventStatus> submitted;
  std::promise<EventStatus> started;
  std::promise<EventStatus> ended;
  std::promise<void> late;
  event.when_submitted([&](const Event& seen) { submitted.set_value(seen.status()); });
  event.when_started([&](const Event& seen) { started.set_value(seen.status()); });
  event.when_ended([](const Event&) { throw std::runtime_error("ignored"); });
  event.when_ended([&](const Event& seen) { ended.set_value(seen.status()); });
  user.complete();
  EXPECT_NE(submitted.get_future().get(), EventStatus::queued);
  EXPECT_GE(started.get_future().get(), EventStatus::running);
  EXPECT_EQ(ended.get_future().get(), EventStatus::complete);
  event.when_ended([&](const Event&) { late.set_value(); });
  late.get_future().wait();
}

TEST_P(Commands, MayBeQueuedFromACallback) {
  const Memory data = zeros(64);
  const UserEvent finished;
  queue.fill(data, 1, 64).when_ended([=, this](const Event&) {
    queue.fill(data, 2, 64).when_ended([=](const Event&) { finished.complete(); });
  });
  finished.wait();
  EXPECT_THAT(download<int>(data), Each(2));
}

TEST_P(Commands, KeepTheirArgumentsWhileHeld) {
  const Memory data = zeros(64);
  const UserEvent user;
  queue.barrier(just(user));
  queue.fill(data, 100, 64);
  for (int i = 1; i <= 10; ++i) queue.launch(kernel("add"), {{64}}, data, i);
  user.complete();
  EXPECT_THAT(download<int>(data), Each(155));
}

TEST_P(Commands, FailWithTheirCausesAndNoOthers) {
  for (const Device& other : chosen_devices()) {
    const Queue far(other);
    const Memory skipped = zeros(64);
    const Memory unrelated = zeros(64);
    const UserEvent user;
    const Event first = far.marker(just(user));
    const Event second = queue.fill(skipped, 1, 64, just(first));
    const Event third = queue.fill(skipped, 2, 64, just(second));
    const Event beside = queue.fill(unrelated, 3, 64);
    user.fail("no input");

    EXPECT_THAT([&] { third.wait(); }, fails(errc::runtime, "no input"));
    EXPECT_EQ(second.status(), EventStatus::failed);
    beside.wait();
    EXPECT_THAT([&] { queue.fill(skipped, 4, 64, just(third)).wait(); },
                fails(errc::runtime, "no input"));
    EXPECT_THAT([&] { queue.wait(); }, fails(errc::runtime, "no input"));
    queue.wait(); // Once.
    EXPECT_THAT(download<int>(skipped), Each(0));
    EXPECT_THAT(download<int>(unrelated), Each(3));
  }
}

TEST_P(Commands, FailWhenTheirUserEventIsDropped) {
  const Event event = queue.marker(just(UserEvent()));
  EXPECT_THAT([&] { event.wait(); }, fails(errc::runtime, "dropped"));
  EXPECT_THAT([&] { queue.wait(); }, fails(errc::runtime, "dropped"));

  const UserEvent user;
  user.complete();
  EXPECT_THAT([&] { user.fail("late"); }, fails(errc::invalid, "already ended"));
}

TEST_P(Commands, RunHostTasksInTheirPlace) {
  const Memory data = queue.allocate(64 * sizeof(int), MemoryKind::host);
  const std::span on_host(static_cast<int*>(data.data()), 64);
  queue.fill(data, 1, 64);
  for (int i = 0; i < 20; ++i) {
    queue.launch(kernel("add"), {{64}}, data, 1);
    queue.host_task([=] {
      for (int& value : on_host) value *= 2;
    });
  }
  queue.wait();
  EXPECT_THAT(std::vector(on_host.begin(), on_host.end()), Each((3 << 20) - 2));
}

TEST_P(Commands, ReportWhatAHostTaskThrows) {
  bool ran = false;
  const Event thrown = queue.host_task([] { throw std::out_of_range("mine"); });
  const Event skipped = queue.host_task([&] { ran = true; }, just(thrown));
  EXPECT_THROW(skipped.wait(), std::out_of_range);
  EXPECT_THROW(queue.wait(), std::out_of_range);
  EXPECT_FALSE(ran);

  queue.host_task([this] { queue.wait(); });
  EXPECT_THAT([&] { queue.wait(); }, fails(errc::invalid, "cannot wait for its own queue"));
}

TEST_P(Commands, AreTimedAlsoWhenHeld) {
  const Queue timed(device, {.profiling = true});
  const UserEvent user;
  const Event launch =
      timed.submit(kernel("add"), {{1000}}, std::array<Value, 2>{zeros(1000), 1}, just(user));
  const Event task = timed.host_task([] { std::this_thread::sleep_for(2ms); });
  user.complete();
  EXPECT_LT(launch.times().started, launch.times().ended);
  EXPECT_GE(task.times().ended - task.times().started, 2'000'000U);
}

TEST_P(Commands, OvertakeEachOtherOutOfOrder) {
  const Queue any_order(device, {.out_of_order = true});
  const Memory first = zeros(64);
  const Memory second = zeros(64);
  const UserEvent user;
  const Event held = any_order.fill(first, 1, 64, just(user));
  const Event all = any_order.marker();
  const Event free = any_order.fill(second, 2, 64);
  any_order.marker(just(free)).wait();
  EXPECT_EQ(held.status(), EventStatus::queued);
  EXPECT_FALSE(all.is_complete());

  any_order.barrier();
  const Event fenced = any_order.copy(second, first);
  const Event task = any_order.host_task([] {});
  EXPECT_FALSE(fenced.wait_for(5ms));
  EXPECT_FALSE(task.is_complete());
  user.complete();
  any_order.wait();
  EXPECT_THAT(download<int>(second), Each(1));
}

TEST_P(Commands, FollowALongRunOfBarriersOutOfOrder) {
  const Queue any_order(device, {.out_of_order = true});
  const Memory data = zeros(2);
  const Kernel add = kernel("add");
  const UserEvent user;
  any_order.barrier(just(user));
  for (int step = 0; step < 2000; ++step) {
    for (const std::size_t offset : {0, 4}) any_order.launch(add, {{1}}, data.slice(offset, 4), 1);
    any_order.barrier();
  }
  const Event last = any_order.marker();
  user.complete();
  last.wait();
  EXPECT_THAT(download<int>(data), Each(2000));
}

TEST_P(Commands, RunHostTasksTogetherOutOfOrder) {
  const Queue any_order(device, {.out_of_order = true});
  std::latch all_running(8);
  for (int i = 0; i < 8; ++i) any_order.host_task([&] { all_running.arrive_and_wait(); });
  EXPECT_TRUE(any_order.wait_for(60s));
}

TEST_P(Commands, NeverBlockTheCaller) {
  constexpr int launches = 20'000; // More than any driver's queue holds.
  const Memory data = zeros(64);
  const Kernel add = kernel("add");
  queue.launch(add, {{64}}, data, 0).wait();
  std::vector<int> read(64);
  const std::vector<int> written(64, 7);

  Gate gate(queue);
  queue.copy(data, std::as_bytes(std::span(written)));
  for (int i = 0; i < launches; ++i) queue.launch(add, {{64}}, data, 1);
  const Event last = queue.copy(std::as_writable_bytes(std::span(read)), data);
  EXPECT_FALSE(last.is_complete());
  gate.open();
  last.wait();
  EXPECT_THAT(read, Each(7 + launches));

  Gate second(queue);
  for (int i = 0; i < launches; ++i) queue.launch(add, {{64}}, data, 1);
  second.open();
  EXPECT_THAT(download<int>(data), Each(7 + (2 * launches)));
}

TEST_P(Commands, WaitForOtherDevicesWithoutThreads) {
  for (const Device& other : chosen_devices()) {
    const Queue far(other);
    std::vector<Queue> waiting;
    waiting.reserve(40);
    for (int i = 0; i < 40; ++i) waiting.emplace_back(device);
    Gate gate(far);
    const std::ptrdiff_t before = thread_count();
    for (const Queue& each : waiting) each.barrier(just(gate.event));
    EXPECT_LE(thread_count(), before + 4) << other.info().id;
    gate.open();
  }
}

TEST_P(Commands, OutliveAQueueThatWaitsForTheCaller) {
  auto owner = std::make_shared<Memory>(zeros(64));
  const Memory data = *owner;
  const std::weak_ptr<Memory> watch = owner;
  const UserEvent user;
  const Event event = Queue(device).fill(Memory::wrap(device, data.data(), 256, std::move(owner)),
                                         5, 64, just(user));
  EXPECT_FALSE(watch.expired());
  user.complete();
  event.wait();
  EXPECT_TRUE(watch.expired());
  EXPECT_THAT(download<int>(data), Each(5));
}

TEST_P(Commands, GoOnWhenAWaitIsInterrupted) {
  struct AtOnce final : Interruption {
    bool requested() override { return true; }
  };
  Gate gate(queue);
  {
    const AtOnce interruption;
    EXPECT_THAT([&] { queue.wait(); }, fails(errc::runtime, "interrupted"));
    Queue(device).barrier(just(gate.event)); // Nor does a destructor wait.
  }
  gate.open();
  gate.event.wait();
}

TEST_P(Commands, MapMemory) {
  const Memory data = upload<int>({1, 2, 3, 4});
  const auto ints = [](const Mapping& mapping) {
    mapping.ready().wait();
    return std::span(reinterpret_cast<int*>(mapping.bytes().data()), mapping.bytes().size() / 4);
  };
  queue.launch(kernel("add"), {{4}}, data, 10);
  const Mapping middle = queue.map(data.slice(4, 8), MapAccess::read_write);
  for (int& value : ints(middle)) value *= 2;
  queue.unmap(middle);
  const Mapping last = queue.map(data.slice(12, 4), MapAccess::overwrite);
  ints(last)[0] = 7;
  queue.unmap(last);

  const Mapping all = queue.map(data, MapAccess::read);
  EXPECT_THAT(std::vector(ints(all).begin(), ints(all).end()), ElementsAre(11, 24, 26, 7));
  if (device.info().abilities.runs_on_host) EXPECT_EQ(all.bytes().data(), data.data());
}

TEST_P(Commands, CopyBoxesWithinOneAllocation) {
  const Memory grid = upload<char>({1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0});
  const Box columns{.width = 2, .height = 3, .to = {.row = 4}, .from = {.row = 4}};
  queue.copy_box(grid.slice(2, 10), grid, columns);
  EXPECT_THAT(download<char>(grid), ElementsAre(1, 2, 1, 2, 3, 4, 3, 4, 5, 6, 5, 6));

  const auto refused = [&](std::size_t offset, const Box& box) {
    return [=, this] { queue.copy_box(grid.slice(offset, 12 - offset), grid, box); };
  };
  EXPECT_THAT(refused(1, columns), fails(errc::invalid, "overlap"));
  EXPECT_THAT(refused(3, columns), fails(errc::invalid, "past the end"));
  EXPECT_THAT(refused(6, {.width = 2, .height = 2, .to = {.row = 1}}),
              fails(errc::invalid, "row pitch"));
  EXPECT_THAT(refused(6, {.width = 2, .height = SIZE_MAX / 2 + 2}),
              fails(errc::invalid, "past the end"));
}

} // namespace
} // namespace specfold::test
