#include "support/threads.hpp"

#include "support/fail.hpp"

#include <pthread.h>

#include <system_error>
#include <thread>

namespace specfold {

BlockSignals::BlockSignals() {
  sigset_t blocked;
  sigfillset(&blocked);
  // A kernel's own fault should still reach the host's crash handler.
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved_);
}

BlockSignals::~BlockSignals() { pthread_sigmask(SIG_SETMASK, &saved_, nullptr); }

void start_thread(std::string name, std::function<void()> work) try {
  const BlockSignals blocked;
  std::thread([name = std::move(name), work = std::move(work)] {
    pthread_setname_np(pthread_self(), name.c_str());
    work();
  }).detach();
} catch (const std::system_error& error) {
  fail(errc::runtime, "cannot start a thread: {}", error.what());
}

} // namespace specfold
