#include "backends/cpu/queue.hpp"

#include "backends/cpu/executable.hpp"
#include "backends/cpu/transfer.hpp"
#include "backends/stopwatch.hpp"
#include "specfold/error.hpp"
#include "support/clock.hpp"
#include "support/small_bytes.hpp"

#include <algorithm>
#include <random>
#include <utility>

namespace specfold::backend::cpu {
namespace {

class LaunchCommand final : public Command {
public:
  LaunchCommand(const Launch& launch, CpuExecutable::Signature signature)
      : executable_(static_cast<const CpuExecutable&>(*launch.executable)), signature_(signature),
        arguments_(launch.arguments.size()), run_(launch, arguments_.data()),
        stopwatch_(launch.stopwatch) {
    std::ranges::copy(launch.arguments, arguments_.data());
    units = run_.groups();
    expected_time = executable_.expected_time(signature);
  }

  void run(std::uint64_t first, std::uint64_t end) override { run_.run(first, end); }
  void leave() noexcept override { KernelRun::trim_scratch(); }
  void measured(std::chrono::nanoseconds busy) noexcept override {
    executable_.record_time(signature_, busy);
    if (stopwatch_)
      stopwatch_->stop({std::chrono::nanoseconds(host_time() - times().started), busy});
  }

private:
  const CpuExecutable& executable_;
  CpuExecutable::Signature signature_;
  SmallBytes arguments_;
  KernelRun run_;
  std::shared_ptr<Stopwatch> stopwatch_;
};

class CpuQueue final : public Queue {
public:
  // NOLINTNEXTLINE(bugprone-random-generator-seed): any sequence will do.
  explicit CpuQueue(const QueueOptions& options)
      : stream_(new Stream(Scheduler::current(), options.profiling, options.max_threads)) {}

  ~CpuQueue() override {
    if (stream_->scheduler.is_current()) delete stream_;
  }

  EventPtr launch(const Launch& launch) override {
    const auto& executable = static_cast<const CpuExecutable&>(*launch.executable);
    const CpuExecutable::Signature signature = executable.signature(launch);
    if (!launch.submitter_may_run || !runs_inline(executable.expected_time(signature)))
      return enqueue(std::make_shared<LaunchCommand>(launch, signature));
    const KernelRun run(launch, launch.arguments.data());
    const bool is_sample = launch.stopwatch || dice_() % tuning::inline_launches_per_sample == 0;
    const Clock::time_point start = is_sample ? Clock::now() : Clock::time_point();
    EventPtr event = run_inline([&] { run.run(0, run.groups()); });
    if (is_sample) {
      const std::chrono::nanoseconds time = Clock::now() - start;
      executable.record_time(signature, time);
      if (launch.stopwatch) launch.stopwatch->stop({time, time});
    }
    KernelRun::trim_scratch();
    return event;
  }

  EventPtr fill(const Fill& fill) override { return transfer(make_fill(fill)); }
  EventPtr copy(const Copy& copy) override { return transfer(make_copy(copy)); }

  EventPtr mark() override {
    return is_idle() && !stream().profiling ? nullptr : enqueue(std::make_shared<Command>());
  }

  bool can_follow(const Event& event) override {
    return dynamic_cast<const Command*>(&event) != nullptr;
  }

  void follow(const EventPtr& event) override {
    causes_.push_back(std::static_pointer_cast<Command>(event));
  }

  std::uintptr_t native_handle() const override { return 0; }

private:
  /// A forked child abandons the parent's stream, which another thread may have been changing.
  Stream& stream() {
    if (!stream_->scheduler.is_current())
      stream_ = new Stream(Scheduler::current(), stream_->profiling, stream_->shares.size());
    return *stream_;
  }

  EventPtr enqueue(std::shared_ptr<Command> command) {
    Stream& own = stream();
    command->causes = std::exchange(causes_, {});
    own.scheduler.enqueue(own, command);
    return command;
  }

  bool is_idle() { return causes_.empty() && stream().idle(); }

  bool runs_inline(std::optional<std::chrono::nanoseconds> expected) {
    return expected && *expected < tuning::tiny_work && is_idle();
  }

  template <class Work> EventPtr run_inline(const Work& work) {
    const bool profiling = stream().profiling;
    const auto now = [&] { return profiling ? Clock::now() : Clock::time_point(); };
    std::exception_ptr failure;
    const Clock::time_point start = now();
    try {
      work();
    } catch (const Error&) {
      failure = std::current_exception();
    }
    const Clock::time_point end = now();
    if (!failure && !profiling) return nullptr;
    auto record = std::make_shared<Command>();
    record->set_outcome(start, end, failure);
    return enqueue(std::move(record));
  }

  EventPtr transfer(std::shared_ptr<Command> command) {
    if (!runs_inline(command->expected_time)) return enqueue(std::move(command));
    return run_inline([&] { command->run(0, command->units); });
  }

  Stream* stream_;
  std::minstd_rand dice_;
  std::vector<std::shared_ptr<Command>> causes_; ///< Of the next command.
};

} // namespace

std::unique_ptr<Queue> make_queue(const QueueOptions& options) {
  return std::make_unique<CpuQueue>(options);
}

} // namespace specfold::backend::cpu
