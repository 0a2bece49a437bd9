#include "runtime/commands/host_event.hpp"

#include "specfold/error.hpp"
#include "support/clock.hpp"

#include <utility>

namespace specfold::runtime {
namespace {

thread_local const HostEvent* running_task = nullptr;

} // namespace

HostEvent::HostEvent(EndedBy ended_by) : ended_by_(ended_by), times_{.submitted = host_time()} {}

const HostEvent* HostEvent::of_running_task() { return running_task; }

void HostEvent::run(const std::function<void()>& task) {
  times_.started = host_time();
  std::unique_lock lock(mutex_);
  started_ = true;
  const auto listeners = std::exchange(start_listeners_, {});
  lock.unlock();
  for (const auto& listener : listeners) listener();

  running_task = this;
  std::exception_ptr failure;
  try {
    task();
  } catch (...) {
    failure = std::current_exception();
  }
  running_task = nullptr;
  end(std::move(failure));
}

bool HostEvent::end(std::exception_ptr failure) {
  if (known_ended()) return false;
  std::unique_lock lock(mutex_);
  if (ended_) return false;
  failure_ = std::move(failure);
  times_.ended = host_time();
  ended_ = true;
  const auto start_listeners = std::exchange(start_listeners_, {});
  const auto listeners = std::exchange(listeners_, {});
  changed_.notify_all();
  lock.unlock();
  for (const auto& listener : start_listeners) listener();
  for (const auto& listener : listeners) listener();
  return true;
}

bool HostEvent::wait(backend::Timeout timeout) {
  if (known_ended() || timeout == std::chrono::nanoseconds::zero()) return known_ended();
  std::unique_lock lock(mutex_);
  const auto has_ended = [&] { return ended_.load(); };
  if (timeout) return changed_.wait_for(lock, *timeout, has_ended);
  changed_.wait(lock, has_ended);
  return true;
}

void HostEvent::notify(std::function<void()> listener) {
  if (!known_ended()) {
    const std::scoped_lock lock(mutex_);
    if (!ended_) return listeners_.push_back(std::move(listener));
  }
  listener();
}

void HostEvent::notify_start(std::function<void()> listener) {
  if (!known_ended()) {
    const std::scoped_lock lock(mutex_);
    if (!started_ && !ended_) return start_listeners_.push_back(std::move(listener));
  }
  listener();
}

std::exception_ptr HostEvent::failure() {
  if (ended_) return failure_;
  return failure_by_fork();
}

} // namespace specfold::runtime
