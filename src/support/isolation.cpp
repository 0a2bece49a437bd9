// Catching a crash takes a signal handler, and the process's handlers belong to the host. So the
// work runs in a child that shares our memory, as `posix_spawn` makes one, with handlers of its
// own. It borrows the stack and the thread-local storage of a thread that sleeps meanwhile.

#include "support/isolation.hpp"

#include "support/fail.hpp"
#include "support/fork.hpp"
#include "support/threads.hpp"

#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <ctime>
#include <exception>
#include <memory>
#include <system_error>

// Sanitizers in the host replace the usual names, and would take the child for a fork.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" int __clone(int (*run)(void*), void* stack, int flags, void* argument, ...);
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);
// NOLINTEND(bugprone-reserved-identifier)

namespace specfold {
namespace {

constexpr std::array crash_signals{SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT};

struct IsolatedCall {
  std::function<void()> work;
  std::exception_ptr error{};
  std::atomic<pid_t> child = 0;
  bool has_finished = false;
};

void make_call(IsolatedCall& call) {
  try {
    call.work();
  } catch (...) {
    call.error = std::current_exception();
  }
  call.has_finished = true;
}

/// Returns once the child has ended, or false if the system refuses to make one.
bool run_child(int (*run)(void*), void* argument) {
  constexpr std::size_t own_frames = 16 << 10;
  std::byte* stack = static_cast<std::byte*>(__builtin_frame_address(0)) - own_frames;
  // Without an exit signal, the host's `wait` and SIGCHLD handler never see it.
  const pid_t child = __clone(run, stack, CLONE_VM | CLONE_VFORK, argument);
  if (child < 0) return false;
  waitpid(child, nullptr, __WALL);
  return true;
}

/// Emulators, such as qemu and Valgrind, give the child a copy of the memory or refuse to make it.
bool children_share_memory() {
  static const bool is_shared = [] {
    bool seen = false;
    run_child(
        [](void* flag) {
          *static_cast<bool*>(flag) = true;
          return 0;
        },
        &seen);
    return seen;
  }();
  return is_shared;
}

/// Exiting leaves no core dump, which on Linux before 5.16 would end all that share the memory.
void exit_quietly(int /*signal*/) { syscall(SYS_exit, 1); }

int isolated_main(void* argument) {
  auto& call = *static_cast<IsolatedCall*>(argument);
  call.child = getpid();
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_range(STDERR_FILENO + 1, ~0U, 0); // Or the host could not close them meanwhile.

  std::array<std::byte, 64 << 10> handler_stack; // NOLINT(*-member-init): the kernel fills it.
  const stack_t for_overflows{.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&for_overflows, nullptr);
  struct sigaction action{};
  action.sa_handler = exit_quietly;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : crash_signals) __sigaction(signal, &action, nullptr);

  make_call(call);
  return 0;
}

void* lend_thread(void* argument) {
  auto& call = *static_cast<IsolatedCall*>(argument);
  DelayFork::inherit();
  if (!children_share_memory() || !run_child(isolated_main, &call)) make_call(call);
  return nullptr;
}

pthread_t start_lent_thread(std::size_t stack_size, IsolatedCall& call) {
  const BlockSignals blocked;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_size);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, lend_thread, &call);
  pthread_attr_destroy(&attributes);
  if (error != 0)
    fail(errc::runtime, "cannot start a thread with {} MiB of stack: {}", stack_size >> 20,
         std::generic_category().message(error));
  return thread;
}

bool joins_within_a_second(pthread_t thread) {
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  ++deadline.tv_sec;
  return pthread_timedjoin_np(thread, nullptr, &deadline) == 0;
}

std::chrono::seconds processor_time(pthread_t thread, pid_t child) {
  clockid_t clock{};
  timespec used{};
  if ((child != 0 ? clock_getcpuclockid(child, &clock) : pthread_getcpuclockid(thread, &clock)) ==
      0)
    clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec);
}

} // namespace

std::optional<std::string> run_isolated(const IsolationLimits& limits, std::function<void()> work) {
  const DelayFork for_both_threads;
  auto call = std::make_unique<IsolatedCall>(std::move(work));
  const pthread_t thread = start_lent_thread(limits.stack_size, *call);
  while (!joins_within_a_second(thread))
    if (processor_time(thread, call->child) >= limits.processor_time) {
      pthread_detach(thread);
      [[maybe_unused]] const IsolatedCall* still_in_use = call.release();
      return fmt::format("takes over {} s of processor time", limits.processor_time.count());
    }
  if (call->error) std::rethrow_exception(call->error);
  if (!call->has_finished) return "crashes on it";
  return std::nullopt;
}

} // namespace specfold
