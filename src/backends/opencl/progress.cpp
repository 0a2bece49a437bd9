#include "backends/opencl/progress.hpp"

#include <unistd.h>

#include <cstdlib>
#include <utility>

namespace specfold::backend::opencl {
namespace {

class LiveQueues {
public:
  static LiveQueues& instance() {
    static LiveQueues& queues = *new LiveQueues;
    return queues;
  }

  void add(const std::shared_ptr<Progress>& queue) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(queues_, [](const auto& other) { return other.expired(); });
    queues_.push_back(queue);
  }

  void drain() {
    if (generation_ != process_generation()) return;
    const std::scoped_lock lock(mutex_);
    for (const auto& weak : queues_)
      if (const std::shared_ptr<Progress> queue = weak.lock()) queue->drain();
  }

private:
  LiveQueues() {
    std::atexit([] { instance().drain(); });
  }

  const unsigned generation_ = process_generation();
  std::mutex mutex_;
  std::vector<std::weak_ptr<Progress>> queues_;
};

/// `atexit` alone is too late for the static objects that a driver makes as it compiles. The main
/// thread's own objects are destroyed before any of those.
struct DrainWhenMainEnds {
  ~DrainWhenMainEnds() {
    if (gettid() == getpid()) LiveQueues::instance().drain();
  }
};

} // namespace

std::shared_ptr<Progress> Progress::create() {
  auto progress = std::make_shared<Progress>();
  LiveQueues::instance().add(progress);
  return progress;
}

void Progress::submitted(EventPtr event) {
  thread_local const DrainWhenMainEnds armed;
  const std::scoped_lock lock(mutex_);
  last_ = std::move(event);
}

void Progress::drain() {
  std::unique_lock lock(mutex_);
  const EventPtr last = last_;
  lock.unlock();
  if (last) last->wait(std::nullopt);
}

} // namespace specfold::backend::opencl
