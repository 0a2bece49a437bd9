#pragma once

#include <exception>
#include <mutex>

namespace specfold {

/// Differs between a process and each child that it forks.
unsigned process_generation() noexcept;

/// What becomes, in the child, of a command that had not ended.
std::exception_ptr failure_by_fork();

/// While one of these lives, `fork` on another thread waits, so that the child never inherits
/// half-changed state. They nest. The holder must not wait for a thread that has yet to make one,
/// nor run a user's code.
class DelayFork {
public:
  DelayFork() noexcept { enter(); }
  ~DelayFork() { leave(); }
  DelayFork(const DelayFork&) = delete;
  DelayFork& operator=(const DelayFork&) = delete;

  static void enter() noexcept;
  static void leave() noexcept;
  /// For a new thread whose creator holds one until it ends. Its own then never wait.
  static void inherit() noexcept;
};

/// A mutex that a forked child always finds unlocked. `DelayFork`'s rules hold while it is locked.
class ForkSafeMutex {
public:
  void lock() {
    DelayFork::enter();
    mutex_.lock();
  }

  void unlock() {
    mutex_.unlock();
    DelayFork::leave();
  }

private:
  std::mutex mutex_;
};

} // namespace specfold
