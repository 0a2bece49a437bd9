#include "backends/cuda/queue.hpp"

#include "backends/cuda/capture.hpp"
#include "backends/cuda/copy.hpp"
#include "backends/cuda/event.hpp"
#include "backends/cuda/executable.hpp"
#include "backends/cuda/tuning.hpp"
#include "support/clock.hpp"
#include "support/fail.hpp"

#include <cstdio>
#include <utility>

namespace specfold::backend::cuda {
namespace {

using codegen::nvptx::FailedAssertion;

class CudaQueue final : public Queue, SharedStream {
public:
  CudaQueue(Gpu& gpu, const QueueOptions& options)
      : gpu_(gpu), context_(gpu.context), profiling_(options.profiling),
        timeline_(std::make_shared<Timeline>(context_, options.cuda_stream)),
        stream_(timeline_->stream()), destination_(std::make_shared<Destination>(stream_, false)) {
    if (profiling_) gpu.clock.calibrate(Timeline(context_, std::nullopt).stream());
  }

  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override { timeline_->close(); }

  EventPtr launch(const Launch& launch) override {
    const auto& executable = static_cast<const CudaExecutable&>(*launch.executable);
    const auto event = submit_timing_itself(
        [&](CudaEvent& event) { run(event, executable, launch); }, launch.stopwatch.get());
    context_.suspect(timeline_.get(), event->serial, executable.name());
    return event;
  }

  EventPtr fill(const Fill& fill) override {
    return submit([&](CudaEvent& event) {
      const RelaxedCapture relaxed; // It may load its kernel.
      if (auto staging = gpu_.filler.fill(fill.to, fill.bytes, fill.pattern, stream_))
        event.needs.push_back(std::move(staging));
    });
  }

  EventPtr copy(const Copy& copy) override {
    // The driver reads pageable memory at once, and what we wait for may have yet to write it.
    if (!timeline_->known_ended(last_wait_) && !is_captured() && is_pageable(copy.from))
      timeline_->wait(last_wait_, std::nullopt);
    return submit([&](CudaEvent&) {
      const RelaxedCapture relaxed; // It may wait for pageable memory.
      enqueue_copy(context_, copy, stream_);
    });
  }

  EventPtr mark() override {
    return submit([](CudaEvent&) {});
  }

  bool can_follow(const Event& event) override {
    const auto* cause = dynamic_cast<const CudaEvent*>(&event);
    if (cause == nullptr) return false;
    const Context::Scope scope(context_);
    if (is_capturing(stream_) || !cause->graph.expired()) return true; // The host cannot wait.
    if (&cause->gpu != &gpu_ || cause->may_fail_alone) return false;
    return cause->timeline == timeline_ || !is_capturing(cause->timeline->stream());
  }

  void follow(const EventPtr& event) override {
    const auto& cause = static_cast<const CudaEvent&>(*event);
    if (cause.timeline != timeline_) make_wait([&] { wait_for(cause); });
  }

  EventPtr crowded() override {
    if (latest_ < tuning::commands_before_milestones ||
        timeline_->known_ended(latest_ - tuning::commands_before_milestones))
      return nullptr;
    if (since_milestone_ >= tuning::commands_per_milestone) {
      since_milestone_ = 0;
      milestones_.push_back(std::static_pointer_cast<CudaEvent>(tail()));
      milestones_.back()->single_out();
    }
    while (!milestones_.empty() && milestones_.front()->known_ended()) milestones_.pop_front();
    if (milestones_.size() < tuning::max_milestones || is_captured()) return nullptr;
    return milestones_.front()->wait(std::chrono::nanoseconds::zero()) ? nullptr
                                                                       : milestones_.front();
  }

  bool blocks(const Copy& copy, bool is_next) override {
    if (!is_pageable(copy.to) && !is_pageable(copy.from)) return false;
    if (is_captured()) return false;
    return !is_next || copy.rows() * copy.box.width > tuning::quick_copy_bytes ||
           !tail()->wait(std::chrono::nanoseconds::zero());
  }

  std::uintptr_t native_handle() const override {
    return reinterpret_cast<std::uintptr_t>(stream_);
  }

  SharedStream* shared_stream() override { return this; }

private:
  EventPtr tail() override {
    auto event = std::make_shared<CudaEvent>(gpu_, timeline_);
    event->serial = timeline_->advance();
    return event;
  }

  /// The stream waits for a word in host memory.
  std::shared_ptr<void> hold() override {
    const auto word =
        std::reinterpret_pointer_cast<std::uint32_t>(gpu_.memory.pinned(sizeof(std::uint32_t)));
    const auto open = [&context = context_, word, generation = process_generation()](void*) {
      if (generation != process_generation()) return;
      std::atomic_ref(*word).store(1, std::memory_order_release);
      --context.closed_gates;
    };
    ++context_.closed_gates;
    std::shared_ptr<void> gate(word.get(), open);
    make_wait([&] {
      if (is_capturing(stream_))
        fail(errc::invalid, "a command that is captured into a graph cannot wait for the host");
      context_.check(driver.cuStreamWaitValue32(stream_, word.get(), 1, wait_at_least),
                     "wait for an event");
    });
    next_needs_.push_back(word);
    return gate;
  }

  void follow_stream(std::uintptr_t other) override {
    auto* earlier = reinterpret_cast<CUstream>(other);
    make_wait([&] {
      if (is_capturing(earlier) == is_capturing(stream_))
        return order_streams(context_, earlier, stream_);
      if (is_capturing(earlier))
        fail(errc::invalid, "the stream to follow is being captured into a graph, and ours is not");
      wait_from_graph(context_.record(earlier));
    });
  }

  void precede_stream(std::uintptr_t other) override {
    const Context::Scope scope(context_);
    auto* waiting = reinterpret_cast<CUstream>(other);
    timeline_->prepare();
    if (!is_capturing(waiting) || is_capturing(stream_))
      order_streams(context_, stream_, waiting);
    else // A graph cannot wait for work outside it, unless we were to keep an event for ever.
      timeline_->wait(timeline_->advance(), std::nullopt);
  }

  bool is_captured() const {
    const Context::Scope scope(context_);
    return is_capturing(stream_);
  }

  bool is_pageable(const void* address) const { return !classify(context_, gpu_.ordinal, address); }

  template <class Enqueue> std::shared_ptr<CudaEvent> submit(const Enqueue& enqueue) {
    return submit_timing_itself(
        [&](CudaEvent& event) {
          if (event.start) context_.record(event.start, stream_);
          enqueue(event);
          if (event.end) context_.record(event.end, stream_);
        },
        nullptr);
  }

  /// `enqueue` records the event's start and end, if it has them.
  template <class Enqueue>
  std::shared_ptr<CudaEvent> submit_timing_itself(const Enqueue& enqueue, Stopwatch* stopwatch) {
    const Context::Current current(context_);
    auto event = std::make_shared<CudaEvent>(gpu_, timeline_);
    const bool captured = is_capturing(stream_);
    std::optional<RelaxedCapture> relaxed;
    const bool timed = (profiling_ || stopwatch != nullptr) && !captured;
    if (captured || timed) relaxed.emplace();
    if (captured) event->graph = capture_.graph_life(context_, stream_);
    // A stopwatch times too few launches to repay a graph.
    destination_->takes_graphs = gpu_.has_quick_graphs && (profiling_ || !timed) && !captured;

    timeline_->prepare();
    if (timed) {
      event->span.submitted = host_time();
      event->start = context_.marker(/*timed=*/true);
      event->end = context_.marker(/*timed=*/true);
    }
    enqueue(*event);
    if (timed && stopwatch != nullptr) connect(*stopwatch, context_, event->start, event->end);
    std::ranges::move(std::exchange(next_needs_, {}), std::back_inserter(event->needs));
    event->serial = latest_ = timeline_->advance();
    ++since_milestone_;
    return event;
  }

  template <class Enqueue> void make_wait(const Enqueue& enqueue) {
    const Context::Scope scope(context_);
    timeline_->prepare();
    enqueue();
    last_wait_ = timeline_->advance();
    ++since_milestone_;
  }

  void wait_for(const CudaEvent& cause) {
    Timeline& other = *cause.timeline;
    if (!cause.graph.expired() && is_capturing(other.stream()))
      return order_streams(context_, other.stream(), stream_);
    const Marker marker = other.marker(cause.serial);
    if (!marker) return;
    if (is_capturing(stream_)) return wait_from_graph(marker);
    context_.check(driver.cuStreamWaitEvent(stream_, marker.get(), 0), "wait for an event");
  }

  /// Every run of the graph waits for the marker, so it must not be used again.
  void wait_from_graph(const Marker& marker) {
    if (driver.cuEventQuery(marker.get()) == Result::success) return;
    context_.check(driver.cuStreamWaitEvent(stream_, marker.get(), wait_for_external_event),
                   "wait for an event");
    next_needs_.push_back(marker);
  }

  void run(CudaEvent& event, const CudaExecutable& executable, const Launch& launch) {
    const codegen::nvptx::Shape& shape = executable.shape();
    const auto record = std::reinterpret_pointer_cast<FailedAssertion>(
        shape.asserts ? gpu_.memory.pinned(sizeof(FailedAssertion)) : nullptr);
    executable.launch(launch, record.get(), *destination_, {event.start.get(), event.end.get()});
    if (!shape.asserts && !shape.prints) return;

    const bool flushes = shape.prints && event.graph.expired();
    const RelaxedCapture relaxed;
    const Marker printed = flushes ? context_.record(stream_) : nullptr;
    event.may_fail_alone = shape.asserts;
    event.verdict = [&context = context_, record, printed, name = executable.name()] {
      // The driver passes a kernel's output on to stdout only in a call that blocks.
      if (printed) {
        const Context::Scope scope(context);
        driver.cuEventSynchronize(printed.get());
        std::fflush(stdout);
      }
      if (!record || record->failed == 0) return std::exception_ptr();
      return std::make_exception_ptr(
          Error(errc::kernel, fmt::format("kernel '{}': {}:{}: {}: assertion `{}` failed", name,
                                          record->file.data(), record->line,
                                          record->function.data(), record->expression.data())));
    };
  }

  Gpu& gpu_;
  Context& context_;
  const bool profiling_;
  const std::shared_ptr<Timeline> timeline_;
  CUstream stream_;
  const std::shared_ptr<Destination> destination_;
  Capture capture_;
  std::vector<std::shared_ptr<void>> next_needs_; ///< What the waits before the next command read.
  Timeline::Serial latest_ = 0;
  Timeline::Serial last_wait_ = 0;
  std::deque<std::shared_ptr<CudaEvent>> milestones_;
  unsigned since_milestone_ = 0;
};

} // namespace

std::unique_ptr<Queue> make_queue(Gpu& gpu, const QueueOptions& options) {
  return std::make_unique<CudaQueue>(gpu, options);
}

} // namespace specfold::backend::cuda
