#include "support/fork.hpp"

#include "specfold/error.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace specfold {
namespace {

std::atomic<unsigned> generation;
std::atomic<unsigned> forking_threads;
alignas(64) std::atomic<unsigned> delaying_threads;
thread_local unsigned depth;

// Forks are rare enough to poll for.
void nap() { std::this_thread::sleep_for(std::chrono::microseconds(100)); }

void before_fork() {
  // A driver that we call may itself fork, only to run a program. Two such threads must not wait
  // for each other.
  ++forking_threads;
  while (depth == 0 && delaying_threads != 0) nap();
}

void in_parent() { --forking_threads; }

void in_child() {
  forking_threads = 0;
  delaying_threads = depth == 0 ? 0 : 1;
  ++generation;
}

[[maybe_unused]] const int registered = pthread_atfork(before_fork, in_parent, in_child);

} // namespace

unsigned process_generation() noexcept { return generation.load(std::memory_order_relaxed); }

void DelayFork::enter() noexcept {
  if (depth++ != 0) return;
  for (++delaying_threads; forking_threads != 0; ++delaying_threads) {
    --delaying_threads;
    while (forking_threads != 0) nap();
  }
}

void DelayFork::inherit() noexcept { ++depth; }

void DelayFork::leave() noexcept {
  if (--depth == 0) --delaying_threads;
}

std::exception_ptr failure_by_fork() {
  return std::make_exception_ptr(
      Error(errc::runtime, "the command was in flight when this process was forked"));
}

} // namespace specfold
