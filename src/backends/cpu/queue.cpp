#include "backends/cpu/queue.hpp"

#include "backends/cpu/executable.hpp"
#include "backends/cpu/transfer.hpp"
#include "specfold/error.hpp"
#include "support/small_bytes.hpp"

#include <algorithm>

namespace specfold::backend::cpu {
namespace {

class LaunchCommand final : public Command {
public:
  LaunchCommand(const Launch& launch, CpuExecutable::Signature signature)
      : executable_(static_cast<const CpuExecutable&>(*launch.executable)), signature_(signature),
        arguments_(launch.arguments.size()), run_(launch, arguments_.data()) {
    std::ranges::copy(launch.arguments, arguments_.data());
    units = run_.groups();
    expected_time = executable_.expected_time(signature);
  }

  void run(std::uint64_t first, std::uint64_t end) override { run_.run(first, end); }
  void leave() noexcept override { KernelRun::trim_scratch(); }
  void measured(std::chrono::nanoseconds busy) noexcept override {
    executable_.record_time(signature_, busy);
  }

private:
  const CpuExecutable& executable_;
  CpuExecutable::Signature signature_;
  SmallBytes arguments_;
  KernelRun run_;
};

/// Stands for every command that its submitter ran without incident.
class Finished final : public Event {
public:
  bool wait(Timeout /*timeout*/) override { return true; }
  EventTimes times() override { return {}; }
  bool known_complete() const noexcept override { return true; }
};

class CpuQueue final : public Queue {
public:
  explicit CpuQueue(bool profiling) : stream_(new Stream(Scheduler::current(), profiling)) {}

  ~CpuQueue() override {
    if (Stream* stream = stream_; stream->scheduler.is_current()) delete stream;
  }

  EventPtr launch(const Launch& launch) override {
    const auto& executable = static_cast<const CpuExecutable&>(*launch.executable);
    const CpuExecutable::Signature signature = executable.signature(launch);
    if (!runs_inline(executable.expected_time(signature)))
      return enqueue(std::make_shared<LaunchCommand>(launch, signature));
    const KernelRun run(launch, launch.arguments.data());
    std::chrono::nanoseconds time{};
    EventPtr event = run_inline([&] { run.run(0, run.groups()); }, time);
    KernelRun::trim_scratch();
    executable.record_time(signature, time);
    return event;
  }

  EventPtr fill(void* to, std::size_t bytes, std::span<const std::byte> pattern) override {
    return transfer(make_fill(to, bytes, pattern));
  }

  EventPtr copy(void* to, const void* from, std::size_t bytes) override {
    return transfer(make_copy(to, from, bytes));
  }

  EventPtr mark() override { return enqueue(std::make_shared<Command>()); }

  void wait_for(const EventPtr& event) override {
    if (dynamic_cast<Finished*>(event.get()) != nullptr) return;
    const auto gate = std::make_shared<Command>();
    gate->prerequisite = std::dynamic_pointer_cast<Command>(event);
    try {
      if (event->wait(std::chrono::nanoseconds(0))) return;
    } catch (const Error&) {
      gate->prerequisite = nullptr;
      gate->set_outcome({}, {}, std::current_exception());
      enqueue(gate);
      return;
    }
    if (!gate->prerequisite) gate->prerequisite = stream().scheduler.follow(event);
    enqueue(gate);
  }

  bool finish(Timeout timeout) override {
    Stream& own = stream();
    return own.scheduler.finish(own, timeout);
  }

  std::uintptr_t native_handle() const override { return 0; }

private:
  /// A forked child abandons the parent's stream, which another thread may have been changing.
  Stream& stream() {
    Stream* known = stream_.load(std::memory_order_acquire);
    if (known->scheduler.is_current()) return *known;
    auto fresh = std::make_unique<Stream>(Scheduler::current(), known->profiling);
    if (!known->idle()) {
      fresh->failed = true;
      fresh->failure = std::make_exception_ptr(
          Error(errc::runtime, "commands were in flight when this process was forked"));
    }
    return stream_.compare_exchange_strong(known, fresh.get()) ? *fresh.release() : *known;
  }

  EventPtr enqueue(std::shared_ptr<Command> command) {
    Stream& own = stream();
    own.scheduler.enqueue(own, command);
    return command;
  }

  bool runs_inline(std::optional<std::chrono::nanoseconds> expected) {
    return expected && *expected < tuning::tiny_work && stream().idle();
  }

  template <class Work> EventPtr run_inline(const Work& work, std::chrono::nanoseconds& time) {
    std::exception_ptr failure;
    const Clock::time_point start = Clock::now();
    try {
      work();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    time = Clock::now() - start;
    if (!failure && !stream().profiling) return finished_;
    auto record = std::make_shared<Command>();
    record->set_outcome(start, start + time, failure);
    return enqueue(std::move(record));
  }

  EventPtr transfer(std::shared_ptr<Command> command) {
    if (!runs_inline(command->expected_time)) return enqueue(std::move(command));
    std::chrono::nanoseconds time{};
    return run_inline([&] { command->run(0, command->units); }, time);
  }

  std::atomic<Stream*> stream_;
  const EventPtr finished_ = std::make_shared<Finished>();
};

} // namespace

std::unique_ptr<Queue> make_queue(bool profiling) { return std::make_unique<CpuQueue>(profiling); }

} // namespace specfold::backend::cpu
