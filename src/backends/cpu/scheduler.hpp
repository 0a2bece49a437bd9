#pragma once

#include "backends/commands.hpp"
#include "backends/cpu/seating.hpp"
#include "backends/cpu/sync.hpp"
#include "support/fork.hpp"

#include <deque>
#include <exception>

namespace specfold::backend::cpu {

class Scheduler;
struct Stream;

/// Work made of units that can run in any order, on any threads. With none, it only marks a place.
class Command : public Event {
public:
  bool wait(Timeout timeout) final;
  bool known_ended() const noexcept final { return is_done() || is_inherited(); }
  bool started() final { return started_.load(std::memory_order_relaxed); }
  void notify(std::function<void()> listener) final;
  void notify_start(std::function<void()> listener) final;
  std::exception_ptr failure() final;
  EventTimes times() final { return times_; }

  /// Runs the units from `first` up to `end`. What it throws becomes the command's failure.
  virtual void run(std::uint64_t /*first*/, std::uint64_t /*end*/) {}
  /// Each thread that took part calls this when no units are left.
  virtual void leave() noexcept {}
  /// All units have run, in `busy` summed over the threads.
  virtual void measured(std::chrono::nanoseconds /*busy*/) noexcept {}

  /// For a command that its submitter has run; it is then enqueued like any other.
  void set_outcome(Clock::time_point started, Clock::time_point ended, std::exception_ptr failure);

  std::uint64_t units = 0;
  std::optional<std::chrono::nanoseconds> expected_time; ///< On one thread.
  /// Of any stream. If one fails, so does this command, without running.
  std::vector<std::shared_ptr<Command>> causes;

private:
  friend Scheduler;

  bool is_done() const noexcept { return done_.load(std::memory_order_acquire); }
  /// A forked child has none of the threads that would have run it.
  bool is_inherited() const noexcept { return generation_ != process_generation(); }
  /// Drops the causes that have ended, and says whether that was all.
  bool settle_causes();

  std::atomic<bool> started_;
  std::atomic<bool> done_;
  std::vector<std::function<void()>> start_listeners_;
  std::vector<std::function<void()>> listeners_;
  std::exception_ptr failure_;
  EventTimes times_;
  Stream* stream_ = nullptr; ///< Valid until the command is done.
  unsigned generation_ = process_generation();
};

/// The scheduler's side of a queue. Only its first command runs.
struct Stream {
  /// One thread's part of the running command; a thread that has finished its own takes from
  /// others.
  struct alignas(64) Share {
    std::atomic<std::uint64_t> next;
    std::uint64_t end = 0;
  };

  /// At most `max_threads` work on a command; zero means one for each seat.
  Stream(Scheduler& scheduler, bool profiling, unsigned max_threads = 0);
  ~Stream();

  bool idle() const { return unfinished.load(std::memory_order_acquire) == 0; }

  Scheduler& scheduler;
  const bool profiling;
  std::atomic<std::size_t> unfinished;

  // The scheduler's lock guards the rest.
  std::deque<std::shared_ptr<Command>> commands;
  std::vector<Share> shares;
  unsigned width = 0;   ///< How many shares the running command has.
  unsigned joined = 0;  ///< How many threads have come to it.
  unsigned working = 0; ///< How many are still there.
  std::chrono::nanoseconds busy{};
};

/// Runs the commands of all streams on N seats, one for each usable core.
///
/// Seats 1 to N-1 each have a worker thread. Seat 0 is for a caller that waits, which then needs no
/// wake-up and has the data in its cache. When no caller comes, a stand-in thread takes that seat.
class Scheduler {
public:
  /// This process's. A forked child starts with a new one, and no scheduler is ever destroyed.
  static Scheduler& current();

  bool is_current() const { return generation_ == process_generation(); }
  unsigned seats() const { return seats_; }

  void enqueue(Stream& stream, std::shared_ptr<Command> command);
  /// False when the time ran out.
  bool wait(const Command& command, Timeout timeout);
  enum class Moment : std::uint8_t { start, end };
  void notify(Command& command, Moment moment, std::function<void()> listener);

private:
  friend Stream;
  using Lock = std::unique_lock<SpinLock>;

  Scheduler();
  void start_threads();
  void run_worker(unsigned seat);
  void run_stand_in();
  void stand_in(Lock& lock);

  // These run with the lock held.
  void advance(Stream& stream);
  void open(Stream& stream, Command& command);
  void complete_first(Stream& stream);
  void announce(std::vector<std::function<void()>>& listeners);
  void resume_blocked();
  void work(Stream& stream, unsigned seat, Lock& lock);
  bool may_help(const Command& awaited, Clock::time_point deadline) const;
  void unlock_and_notify(Lock& lock);

  const unsigned generation_ = process_generation();
  const unsigned seats_;
  Seating seating_{seats_};
  std::once_flag started_;

  alignas(64) SpinLock lock_;
  std::vector<Stream*> open_;    ///< Those whose running command can use another thread.
  std::vector<Stream*> blocked_; ///< Those whose first command waits for its causes.
  bool seat_zero_taken_ = false;
  std::uint64_t visits_ = 0; ///< Counts the times that a caller has offered to help.
  std::uint64_t opened_ = 0;
  bool stand_in_parked_ = true;
  bool stand_in_needed_ = false; ///< A caller waits but cannot help.
  struct News {
    unsigned workers_wanted = 0;
    bool progress = false;
    bool for_stand_in = false;
    std::vector<std::function<void()>> listeners;
  } news_; ///< What to signal once the lock is free.

  Signal work_;
  Signal progress_;
  Signal stand_in_;
};

} // namespace specfold::backend::cpu
