#include "backends/cpu/scheduler.hpp"

#include "support/clock.hpp"
#include "support/fail.hpp"
#include "support/host.hpp"
#include "support/threads.hpp"

#include <algorithm>
#include <climits>
#include <utility>

namespace specfold::backend::cpu {
namespace {

/// Each seat starts on the same part of every launch, where its cache and its memory node are.
void run_shares(Command& command, std::span<Stream::Share> shares, unsigned seat) {
  const bool brief = command.expected_time && *command.expected_time < tuning::brief_work;
  const std::uint64_t largest_claim =
      brief ? command.units : command.units / shares.size() / tuning::claims_per_share;
  for (std::size_t turn = 0; turn < shares.size(); ++turn) {
    Stream::Share& share = shares[(seat + turn) % shares.size()];
    std::uint64_t first = share.next.load(std::memory_order_relaxed);
    while (first < share.end) {
      const std::uint64_t left = share.end - first;
      const std::uint64_t claim = 1 + std::min(left / tuning::claims_per_range, largest_claim);
      const std::uint64_t end = first + (shares.size() == 1 ? left : claim);
      if (!share.next.compare_exchange_weak(first, end, std::memory_order_relaxed)) continue;
      command.run(first, end);
      first = end;
    }
  }
}

} // namespace

bool Command::wait(Timeout timeout) {
  return known_ended() || Scheduler::current().wait(*this, timeout);
}

void Command::notify(std::function<void()> listener) {
  if (known_ended()) return listener();
  Scheduler::current().notify(*this, Scheduler::Moment::end, std::move(listener));
}

void Command::notify_start(std::function<void()> listener) {
  if (known_ended()) return listener();
  Scheduler::current().notify(*this, Scheduler::Moment::start, std::move(listener));
}

std::exception_ptr Command::failure() {
  if (is_done()) return failure_;
  return failure_by_fork();
}

bool Command::settle_causes() {
  for (; !causes.empty() && causes.back()->is_done(); causes.pop_back())
    if (!failure_) failure_ = causes.back()->failure_;
  return causes.empty();
}

void Command::set_outcome(Clock::time_point started, Clock::time_point ended,
                          std::exception_ptr failure) {
  times_ = {host_time(started), host_time(started), host_time(ended)};
  failure_ = std::move(failure);
}

Stream::Stream(Scheduler& scheduler, bool profiling, unsigned max_threads)
    : scheduler(scheduler), profiling(profiling),
      shares(std::min(max_threads != 0 ? max_threads : UINT_MAX, scheduler.seats())) {}

// The thread that completed the last command may still be looking at us.
Stream::~Stream() { const std::scoped_lock lock(scheduler.lock_); }

Scheduler::Scheduler() : seats_(usable_threads()) {}

Scheduler& Scheduler::current() {
  static std::atomic<Scheduler*> instance;
  Scheduler* known = instance;
  if (known != nullptr && known->is_current()) return *known;
  std::unique_ptr<Scheduler> fresh(new Scheduler);
  return instance.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
}

void Scheduler::start_threads() {
  start_thread("specfold-0", [this] { run_stand_in(); });
  try {
    for (unsigned seat = 1; seat < seats_; ++seat)
      start_thread(fmt::format("specfold-{}", seat), [this, seat] { run_worker(seat); });
  } catch (const Error&) { // NOLINT(bugprone-empty-catch): the others take an empty seat's share.
  }
}

void Scheduler::run_worker(unsigned seat) {
  for (;;) {
    const std::uint32_t ticket = work_.ticket();
    Lock lock(lock_);
    while (!open_.empty()) work(*open_.front(), seat, lock);
    unlock_and_notify(lock);
    if (!work_.spin(ticket)) work_.sleep(ticket);
  }
}

// Waking the stand-in for each command would cost more than a small one takes, and a caller nearly
// always comes. So while the device is in use it looks in from time to time.
void Scheduler::run_stand_in() {
  std::uint64_t visits_seen = 0;
  std::uint64_t opened_seen = 0;
  for (unsigned idle_looks = 0;;) {
    Lock lock(lock_);
    const bool needed = std::exchange(stand_in_needed_, false);
    if (needed || (visits_ == visits_seen && !open_.empty())) stand_in(lock);
    idle_looks = opened_ == opened_seen && open_.empty() ? idle_looks + 1 : 0;
    opened_seen = opened_;
    visits_seen = visits_;
    const bool parked = stand_in_parked_ = idle_looks > tuning::stand_in_patience;
    const bool needed_again = stand_in_needed_;
    const std::uint32_t ticket = stand_in_.ticket();
    unlock_and_notify(lock);
    if (needed_again) continue;
    if (parked) {
      stand_in_.sleep(ticket);
      visits_seen = UINT64_MAX; // Leaves the caller one period in which to come.
    } else {
      stand_in_.sleep(ticket, Clock::now() + tuning::stand_in_period);
    }
  }
}

/// Works like any worker, until the work ends or a caller offers to take over.
void Scheduler::stand_in(Lock& lock) {
  for (const std::uint64_t visits = visits_; visits == visits_ && !seat_zero_taken_;) {
    if (!open_.empty()) {
      work(*open_.front(), 0, lock);
      continue;
    }
    const std::uint32_t ticket = work_.ticket();
    unlock_and_notify(lock);
    const bool more = work_.spin(ticket);
    lock.lock();
    if (!more) return;
  }
}

void Scheduler::unlock_and_notify(Lock& lock) {
  const News news = std::exchange(news_, {});
  lock.unlock();
  if (news.workers_wanted != 0) work_.notify(news.workers_wanted);
  if (news.progress) progress_.notify();
  if (news.for_stand_in) stand_in_.notify();
  for (const auto& listener : news.listeners) listener();
}

void Scheduler::enqueue(Stream& stream, std::shared_ptr<Command> command) {
  // A command without units needs no thread, and those before it have started them.
  if (command->units != 0) std::call_once(started_, [this] { start_threads(); });
  seating_.take(0);
  command->stream_ = &stream;
  if (stream.profiling && command->times_.submitted == 0) command->times_.submitted = host_time();
  Lock lock(lock_);
  stream.commands.push_back(std::move(command));
  if (++stream.unfinished == 1) advance(stream);
  unlock_and_notify(lock);
}

void Scheduler::notify(Command& command, Moment moment, std::function<void()> listener) {
  Lock lock(lock_);
  auto& listeners = moment == Moment::start ? command.start_listeners_ : command.listeners_;
  listeners.push_back(std::move(listener));
  if (command.is_done() || (moment == Moment::start && command.started())) announce(listeners);
  // Whoever listens is not coming to help.
  if (!open_.empty() && !seat_zero_taken_) stand_in_needed_ = news_.for_stand_in = true;
  unlock_and_notify(lock);
}

/// Starts the first command that has work, and completes those before it.
void Scheduler::advance(Stream& stream) {
  while (!stream.commands.empty()) {
    Command& command = *stream.commands.front();
    if (!command.settle_causes()) return blocked_.push_back(&stream);
    if (command.units != 0 && !command.failure_) return open(stream, command);
    complete_first(stream);
  }
}

void Scheduler::open(Stream& stream, Command& command) {
  const bool tiny = command.expected_time && *command.expected_time < tuning::tiny_work;
  stream.width =
      tiny ? 1
           : static_cast<unsigned>(std::min<std::uint64_t>(stream.shares.size(), command.units));
  const std::uint64_t each = command.units / stream.width;
  const std::uint64_t extra = command.units % stream.width;
  for (std::uint64_t first = 0, i = 0; i < stream.width; ++i) {
    stream.shares[i].next.store(first, std::memory_order_relaxed);
    stream.shares[i].end = first += each + (i < extra ? 1 : 0);
  }
  stream.joined = 0;
  stream.busy = {};
  open_.push_back(&stream);
  ++opened_;
  news_.workers_wanted += stream.width;
  news_.progress = true;
  news_.for_stand_in |= std::exchange(stand_in_parked_, false);
}

void Scheduler::complete_first(Stream& stream) {
  Command& command = *stream.commands.front();
  if (stream.profiling && command.times_.ended == 0) {
    command.times_.ended = host_time();
    if (command.times_.started == 0) command.times_.started = command.times_.ended;
  }
  announce(command.start_listeners_);
  announce(command.listeners_);
  command.done_.store(true, std::memory_order_release);
  stream.commands.pop_front();
  --stream.unfinished;
  news_.progress = true;
}

void Scheduler::announce(std::vector<std::function<void()>>& listeners) {
  std::ranges::move(listeners, std::back_inserter(news_.listeners));
  listeners.clear();
}

void Scheduler::resume_blocked() {
  const auto ready = [](const Stream* stream) { return stream->commands.front()->settle_causes(); };
  for (auto found = std::ranges::find_if(blocked_, ready); found != blocked_.end();
       found = std::ranges::find_if(blocked_, ready)) {
    Stream& stream = **found;
    blocked_.erase(found);
    advance(stream);
  }
}

/// Takes part in the running command of an open stream. The last thread to leave completes it.
void Scheduler::work(Stream& stream, unsigned seat, Lock& lock) {
  Command& command = *stream.commands.front();
  const bool first = stream.joined++ == 0;
  command.started_.store(true, std::memory_order_relaxed);
  announce(command.start_listeners_);
  if (stream.joined == stream.width) std::erase(open_, &stream);
  ++stream.working;
  seat_zero_taken_ |= seat == 0;
  unlock_and_notify(lock);

  seating_.take(seat);
  const Clock::time_point start = Clock::now();
  std::exception_ptr failure;
  try {
    run_shares(command, std::span(stream.shares).first(stream.width), seat);
  } catch (...) {
    failure = std::current_exception();
  }
  command.leave();
  const auto busy = Clock::now() - start;

  lock.lock();
  if (seat == 0) seat_zero_taken_ = false;
  if (first) command.times_.started = host_time(start);
  if (!command.failure_) command.failure_ = std::move(failure);
  stream.busy += busy;
  std::erase(open_, &stream);
  if (--stream.working != 0) return;
  if (!command.failure_) command.measured(stream.busy);
  complete_first(stream);
  advance(stream);
  resume_blocked();
}

/// A unit cannot be interrupted, so a caller with a deadline takes only work known to be short.
bool Scheduler::may_help(const Command& awaited, Clock::time_point deadline) const {
  if (std::ranges::find(open_, awaited.stream_) == open_.end()) return false;
  const Stream& stream = *awaited.stream_;
  const auto& expected = stream.commands.front()->expected_time;
  return deadline == never || (expected && Clock::now() + (*expected / stream.width) < deadline);
}

bool Scheduler::wait(const Command& command, Timeout timeout) {
  if (timeout && timeout->count() == 0) return command.is_done();
  const Clock::time_point deadline = timeout ? Clock::now() + *timeout : never;
  while (!command.is_done()) {
    const std::uint32_t ticket = progress_.ticket();
    Lock lock(lock_);
    if (command.is_done()) break;
    if (may_help(command, deadline)) {
      ++visits_;
      if (!seat_zero_taken_) {
        work(*command.stream_, 0, lock);
        unlock_and_notify(lock);
        continue;
      }
    } else if (!open_.empty() && !seat_zero_taken_) {
      stand_in_needed_ = news_.for_stand_in = true;
    }
    // Spinning is for a caller whose core would otherwise be idle.
    const bool has_core = !seat_zero_taken_ && !stand_in_needed_;
    unlock_and_notify(lock);
    if (!has_core || !progress_.spin(ticket, deadline)) progress_.sleep(ticket, deadline);
    if (timeout && Clock::now() >= deadline) return command.is_done();
  }
  return true;
}

} // namespace specfold::backend::cpu
