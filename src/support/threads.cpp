#include "support/threads.hpp"

#include "support/fail.hpp"

#include <pthread.h>

#include <memory>
#include <optional>
#include <system_error>

namespace specfold {
namespace {

struct ThreadPlan {
  std::string name;
  std::function<void()> work;
  std::optional<cpu_set_t> cores{}; ///< All that it may use, if it was started with fewer.
};

void* run_thread(void* argument) noexcept {
  const std::unique_ptr<ThreadPlan> plan(static_cast<ThreadPlan*>(argument));
  pthread_setname_np(pthread_self(), plan->name.c_str());
  if (plan->cores) sched_setaffinity(0, sizeof(cpu_set_t), &*plan->cores);
  plan->work();
  return nullptr;
}

} // namespace

BlockSignals::BlockSignals() {
  sigset_t blocked;
  sigfillset(&blocked);
  // A kernel's own fault should still reach the host's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved_);
}

BlockSignals::~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

void start_thread(std::string name, std::function<void()> work, Start start) {
  auto plan = std::make_unique<ThreadPlan>(std::move(name), std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  if (cpu_set_t cores; start == Start::on_another_core &&
                       sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) > 1) {
    plan->cores = cores;
    CPU_CLR(sched_getcpu(), &cores);
    pthread_attr_setaffinity_np(&attributes, sizeof cores, &cores);
  }
  const BlockSignals blocked;
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_thread, plan.get());
  pthread_attr_destroy(&attributes);
  if (error != 0)
    fail(errc::runtime, "cannot start a thread: {}", std::generic_category().message(error));
  std::ignore = plan.release(); // NOLINT(bugprone-unused-return-value)
}

} // namespace specfold
