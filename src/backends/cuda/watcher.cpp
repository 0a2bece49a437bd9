#include "backends/cuda/watcher.hpp"

#include "support/threads.hpp"

#include <algorithm>

namespace specfold::backend::cuda {

void Watcher::watch(std::shared_ptr<Timeline> timeline) {
  std::call_once(started_, [this] { start_thread("specfold-cuda", [this] { run(); }); });
  const std::scoped_lock lock(mutex_);
  new_timelines_.insert(std::move(timeline));
  added_.notify_one();
}

void Watcher::run() {
  using namespace std::chrono_literals;
  std::set<std::shared_ptr<Timeline>> watched;
  for (auto since = std::chrono::steady_clock::now();;) {
    // Each nap is a small part of the time waited so far.
    const auto nap =
        std::min<std::chrono::nanoseconds>((std::chrono::steady_clock::now() - since) / 16, 1ms);
    std::unique_lock lock(mutex_);
    const auto has_news = [&] { return !new_timelines_.empty(); };
    if (watched.empty())
      added_.wait(lock, has_news);
    else
      added_.wait_for(lock, nap, has_news);
    if (has_news()) since = std::chrono::steady_clock::now();
    watched.merge(new_timelines_);
    new_timelines_.clear();
    lock.unlock();
    std::erase_if(watched, [](const auto& timeline) { return !timeline->serve_listeners(); });
  }
}

} // namespace specfold::backend::cuda
