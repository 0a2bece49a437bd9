#include "runtime/commands/workers.hpp"

#include "runtime/commands/tuning.hpp"
#include "specfold/error.hpp"
#include "support/fork.hpp"
#include "support/threads.hpp"

#include <atomic>
#include <memory>

namespace specfold::runtime {

struct Workers::All {
  static All& current() {
    static std::atomic<All*> instance;
    All* known = instance;
    if (known != nullptr && known->generation == process_generation()) return *known;
    auto fresh = std::make_unique<All>();
    return instance.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  const unsigned generation = process_generation();
  Workers dispatcher{"specfold-events", 1};
  Workers callbacks{"specfold-calls", 1};
  Workers tasks{"specfold-tasks", tuning::task_threads};
  Workers copies{"specfold-copies", tuning::lanes};
};

Workers& Workers::dispatcher() { return All::current().dispatcher.started(); }

Workers& Workers::callbacks() { return All::current().callbacks.started(); }

Workers& Workers::tasks() { return All::current().tasks.started(); }

Workers& Workers::copies() { return All::current().copies.started(); }

Workers& Workers::started() {
  const std::scoped_lock lock(mutex_);
  if (threads_ == 0) add_thread();
  return *this;
}

void Workers::add_thread() {
  start_thread(name_, [this] { work(); });
  ++threads_;
}

void Workers::post(Job job) {
  std::unique_lock lock(mutex_);
  jobs_.push_back(std::move(job));
  try {
    if (busy_ + jobs_.size() > threads_ && threads_ < max_threads_) add_thread();
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the job waits for a thread that we have.
  }
  lock.unlock();
  posted_.notify_one();
}

void Workers::work() {
  for (std::unique_lock lock(mutex_);; --busy_) {
    posted_.wait(lock, [&] { return !jobs_.empty(); });
    Job job = std::move(jobs_.front());
    jobs_.pop_front();
    ++busy_;
    lock.unlock();
    try {
      job();
    } catch (...) { // NOLINT(bugprone-empty-catch): there is nobody to tell.
    }
    job = nullptr;
    lock.lock();
  }
}

} // namespace specfold::runtime
