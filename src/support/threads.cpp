#include "support/threads.hpp"

#include "support/fail.hpp"
#include "support/fork.hpp"

#include <pthread.h>

#include <csignal>
#include <ctime>
#include <exception>
#include <memory>
#include <system_error>
#include <thread>

namespace specfold {
namespace {

/// A new thread inherits the mask, so there is no moment at which it can take a signal.
class BlockSignals {
public:
  BlockSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A kernel's own fault should still reach the host's crash handler.
    for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved_);
  }

  ~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

private:
  sigset_t saved_{};
};

struct ThreadCall {
  std::function<void()> work;
  std::exception_ptr error{};
};

void* run_thread_call(void* argument) {
  auto& call = *static_cast<ThreadCall*>(argument);
  DelayFork::inherit();
  try {
    call.work();
  } catch (...) {
    call.error = std::current_exception();
  }
  return nullptr;
}

bool joins_within_a_second(pthread_t thread) {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  ++deadline.tv_sec;
  return pthread_timedjoin_np(thread, nullptr, &deadline) == 0;
}

std::chrono::seconds processor_time(pthread_t thread) {
  timespec used{};
  if (clockid_t clock{}; pthread_getcpuclockid(thread, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec);
}

} // namespace

void start_thread(std::string name, std::function<void()> work) try {
  const BlockSignals blocked;
  std::thread([name = std::move(name), work = std::move(work)] {
    pthread_setname_np(pthread_self(), name.c_str());
    work();
  }).detach();
} catch (const std::system_error& error) {
  fail(errc::runtime, "cannot start a thread: {}", error.what());
}

bool run_on_thread(std::size_t stack_size, std::chrono::seconds max_time,
                   std::function<void()> work) {
  const DelayFork for_both_threads;
  auto call = std::make_unique<ThreadCall>(ThreadCall{std::move(work)});
  pthread_t thread{};
  {
    const BlockSignals blocked;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_size);
    const int error = pthread_create(&thread, &attributes, run_thread_call, call.get());
    pthread_attr_destroy(&attributes);
    if (error != 0)
      fail(errc::runtime, "cannot start a thread with {} MiB of stack: {}", stack_size >> 20,
           std::generic_category().message(error));
  }
  while (!joins_within_a_second(thread))
    if (processor_time(thread) >= max_time) {
      pthread_detach(thread);
      [[maybe_unused]] const ThreadCall* still_in_use = call.release();
      return false;
    }
  if (call->error) std::rethrow_exception(call->error);
  return true;
}

} // namespace specfold
