#pragma once

#include "backends/cpu/tuning.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>
#include <ctime>
#include <thread>

namespace specfold::backend::cpu {

using Clock = std::chrono::steady_clock;
inline constexpr Clock::time_point never = Clock::time_point::max();

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

/// Arm asks this of a thread before it runs code that another has written.
inline void see_new_code() {
#if defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
}

/// For sections of a few instructions, where `std::mutex` would put a loser to sleep.
class SpinLock {
public:
  void lock() {
    for (unsigned spins = 0; locked_.exchange(true, std::memory_order_acquire);) {
      while (locked_.load(std::memory_order_relaxed)) {
        if (++spins < 256)
          relax();
        else
          std::this_thread::yield();
      }
    }
  }

  void unlock() { locked_.store(false, std::memory_order_release); }

private:
  std::atomic<bool> locked_;
};

/// Tells waiting threads that something changed. A waiter reads `ticket`, tests its condition, and
/// then waits for the ticket to go stale. Notifying makes no system call unless someone sleeps.
class alignas(64) Signal {
public:
  std::uint32_t ticket() const { return count_.load(); }

  void notify(unsigned sleepers_to_wake = INT_MAX) {
    ++count_;
    if (sleepers_ != 0 && sleepers_to_wake != 0)
      futex(FUTEX_WAKE_PRIVATE, sleepers_to_wake, nullptr);
  }

  /// Whether the ticket went stale within `tuning::spin_time`.
  bool spin(std::uint32_t ticket, Clock::time_point deadline = never) const {
    deadline = std::min(deadline, Clock::now() + tuning::spin_time);
    do {
      for (unsigned i = 0; i < 64; ++i, relax())
        if (count_.load(std::memory_order_acquire) != ticket) return true;
    } while (Clock::now() < deadline);
    return false;
  }

  /// May return early.
  void sleep(std::uint32_t ticket, Clock::time_point deadline = never) {
    const std::int64_t at = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
    const timespec until{at / std::nano::den, at % std::nano::den};
    ++sleepers_;
    if (count_ == ticket)
      futex(FUTEX_WAIT_BITSET_PRIVATE, ticket, deadline == never ? nullptr : &until);
    --sleepers_;
  }

private:
  void futex(int operation, std::uint32_t value, const timespec* until) {
    syscall(SYS_futex, &count_, operation, value, until, nullptr, FUTEX_BITSET_MATCH_ANY);
  }

  std::atomic<std::uint32_t> count_;
  std::atomic<std::uint32_t> sleepers_;
};

} // namespace specfold::backend::cpu
