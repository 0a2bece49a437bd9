#include "frontend/ir/trial.hpp"

#include "specfold/error.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <memory>

namespace specfold::frontend {
namespace {

/// Shared with the child, because a host that ignores `SIGCHLD` hides the exit status.
struct Verdict {
  bool passed;
  std::array<char, 2000> message;
};

/// The child's end must not reach the host's handlers, its terminal or its disk.
void isolate(std::size_t memory) {
  for (const int signal : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP})
    std::signal(signal, SIG_DFL);
  prctl(PR_SET_DUMPABLE, 0);
  dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  if (rlim_t pages = 0; std::ifstream("/proc/self/statm") >> pages) {
    const rlim_t bytes = (pages * sysconf(_SC_PAGESIZE)) + memory;
    const rlimit limit{bytes, bytes};
    setrlimit(RLIMIT_AS, &limit);
  }
}

[[noreturn]] void run_child(const std::function<void()>& work, std::size_t memory,
                            Verdict& verdict) noexcept {
  isolate(memory);
  try {
    work();
    verdict.passed = true;
  } catch (const Error& error) {
    std::snprintf(verdict.message.data(), verdict.message.size(), "%s", error.what());
  }
  _exit(0);
}

} // namespace

void run_trial(const std::function<void()>& work, std::size_t memory, const char* on_crash) {
  void* shared =
      mmap(nullptr, sizeof(Verdict), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::bad_alloc();
  const auto unmap = [](Verdict* verdict) { munmap(verdict, sizeof(Verdict)); };
  const std::unique_ptr<Verdict, decltype(unmap)> verdict(static_cast<Verdict*>(shared));

  const pid_t child = fork();
  if (child < 0) return;
  if (child == 0) run_child(work, memory, *verdict);
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  if (!verdict->passed)
    throw Error(errc::invalid, verdict->message[0] != 0 ? verdict->message.data() : on_crash);
}

} // namespace specfold::frontend
