#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>

namespace specfold::runtime {

using Job = std::function<void()>;

/// Threads that take jobs in order. They are started as needed, and stay.
class Workers {
public:
  // This process's: a forked child gets new ones. Each has a thread by the time it is returned, so
  // `post` cannot fail for want of one.

  /// One thread, which submits commands as they become ready. It never runs a user's code.
  static Workers& dispatcher();
  /// One thread for users' callbacks.
  static Workers& callbacks();
  /// As many threads as there are host tasks to run, up to a limit.
  static Workers& tasks();
  /// Likewise for copies on which a driver blocks. Host tasks may be waiting for them.
  static Workers& copies();

  /// What `job` throws is ignored.
  void post(Job job);

private:
  struct All;

  Workers(const char* name, unsigned max_threads) : name_(name), max_threads_(max_threads) {}
  Workers& started();
  void add_thread();
  [[noreturn]] void work();

  const char* const name_;
  const unsigned max_threads_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<Job> jobs_;
  unsigned threads_ = 0;
  unsigned busy_ = 0;
};

} // namespace specfold::runtime
