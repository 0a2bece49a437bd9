// Random graphs of commands, built by many threads at once on shared queues of every device.

#include "device_test.hpp"

#include <atomic>
#include <latch>
#include <random>
#include <thread>

namespace specfold::test {
namespace {

constexpr unsigned threads = 8;
constexpr unsigned nodes_per_thread = 300;

/// A command that writes 1 to its cell, unless it or one of its causes fails.
struct Node {
  Event event;
  const int* cell = nullptr; ///< Null if it writes nothing.
  bool fails = false;
};

struct Place {
  Queue queue;
  Kernel add;
  Memory cells;
};

class Graph {
public:
  Graph() {
    constexpr std::size_t cells = std::size_t{threads} * nodes_per_thread;
    for (const Device& device : chosen_devices()) {
      for (const bool out_of_order : {false, false, true}) {
        const Queue queue(device, {.out_of_order = out_of_order});
        const Memory memory = queue.allocate(cells * sizeof(int), MemoryKind::host);
        queue.fill(memory, 0, cells).wait();
        places_.push_back({queue, kernels().build(device).get_kernel("add"), memory});
      }
    }
  }

  void grow(unsigned seed, unsigned thread) {
    std::mt19937 random((seed * threads) + thread);
    std::vector<std::pair<UserEvent, bool>> unset;
    const auto set_all = [&] {
      for (const auto& [user, fails] : std::exchange(unset, {}))
        fails ? user.fail("on purpose") : user.complete();
    };
    for (unsigned i = 0; i < nodes_per_thread; ++i) {
      Node node;
      if (random() % 12 == 0) {
        unset.emplace_back(UserEvent(), random() % 10 == 0);
        node = {unset.back().first, nullptr, unset.back().second};
      } else {
        node = enqueue(random, (thread * nodes_per_thread) + i);
      }
      node.event.when_ended([this, node](const Event&) {
        check(node);
        callbacks_.count_down();
      });
      publish(node);
      if (random() % 16 == 0) set_all();
      if (random() % 40 != 0) continue;
      set_all();
      wait_and_check(node);
    }
    set_all();
  }

  void finish() {
    for (const Node& node : nodes_) wait_and_check(node);
    callbacks_.wait();
  }

private:
  Node enqueue(std::mt19937& random, std::size_t index) {
    const auto& [queue, add, cells] = places_[random() % places_.size()];
    const Memory cell = cells.slice(index * sizeof(int), sizeof(int));
    Node node{{}, static_cast<const int*>(cell.data())};
    const std::vector<Node> causes = some_recent(random);
    std::vector<Event> after;
    for (const Node& cause : causes) {
      after.push_back(cause.event);
      node.fails |= cause.fails;
    }
    switch (random() % 8) {
    case 0: return {queue.marker(after), nullptr, node.fails};
    case 1: return {queue.barrier(after), nullptr, node.fails};
    case 2: node.event = queue.fill(cell, 1, 1, after); return node;
    case 3:
    case 4: {
      const bool throws = random() % 30 == 0;
      const auto task = [causes, throws, to = static_cast<int*>(cell.data())] {
        for (const Node& cause : causes) check(cause);
        if (throws) throw Error(errc::runtime, "on purpose");
        ++*to;
      };
      return {queue.host_task(task, after), node.cell, node.fails || throws};
    }
    default:
      node.event = queue.submit(add, {{1}}, std::array<Value, 2>{cell, 1}, after);
      return node;
    }
  }

  std::vector<Node> some_recent(std::mt19937& random) {
    const std::scoped_lock lock(mutex_);
    std::vector<Node> chosen;
    for (unsigned left = nodes_.empty() ? 0 : random() % 4; left != 0; --left) {
      const Node& node =
          nodes_[nodes_.size() - 1 - (random() % std::min<std::size_t>(nodes_.size(), 24))];
      // Else one failure would soon reach everything.
      if (!node.fails || random() % 3 == 0) chosen.push_back(node);
    }
    return chosen;
  }

  void publish(const Node& node) {
    const std::scoped_lock lock(mutex_);
    nodes_.push_back(node);
  }

  static void check(const Node& node) {
    EXPECT_EQ(node.event.status(), node.fails ? EventStatus::failed : EventStatus::complete);
    if (node.cell != nullptr) EXPECT_EQ(*node.cell, node.fails ? 0 : 1);
  }

  static void wait_and_check(const Node& node) {
    if (node.fails)
      EXPECT_THAT([&] { node.event.wait(); }, fails(errc::runtime, "on purpose"));
    else
      node.event.wait();
    check(node);
  }

  std::vector<Place> places_;
  std::latch callbacks_{std::ptrdiff_t{threads} * nodes_per_thread};
  std::mutex mutex_;
  std::vector<Node> nodes_;
};

TEST(RandomGraphs, RunAfterTheirCausesAndFailWithThem) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    Graph graph;
    {
      std::vector<std::jthread> growers;
      growers.reserve(threads);
      for (unsigned thread = 0; thread < threads; ++thread)
        growers.emplace_back([&, thread] { graph.grow(seed, thread); });
    }
    graph.finish();
  }
}

} // namespace
} // namespace specfold::test
