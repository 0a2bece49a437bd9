#pragma once

#include "backends/cuda/timeline.hpp"

#include <condition_variable>
#include <set>

namespace specfold::backend::cuda {

/// One thread that polls for all listeners of a GPU. The driver's own callbacks hold up their
/// stream, and are never called after a fault. Safe from any thread, and never destroyed.
class Watcher {
public:
  /// Until `timeline` has no listener left.
  void watch(std::shared_ptr<Timeline> timeline);

private:
  [[noreturn]] void run();

  std::once_flag started_;
  std::mutex mutex_;
  std::condition_variable added_;
  std::set<std::shared_ptr<Timeline>> new_timelines_;
};

} // namespace specfold::backend::cuda
