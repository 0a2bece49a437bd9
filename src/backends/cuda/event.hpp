#pragma once

#include "backends/cuda/queue.hpp"

namespace specfold::backend::cuda {

/// A place on a timeline.
struct CudaEvent final : Event {
  /// Called once, when the command has ended. Gives its failure, if any.
  using Verdict = std::function<std::exception_ptr()>;

  CudaEvent(Gpu& gpu, std::shared_ptr<Timeline> timeline)
      : gpu(gpu), timeline(std::move(timeline)) {}

  bool wait(Timeout timeout) override { return timeline->wait(serial, timeout); }
  bool known_ended() const noexcept override { return timeline->known_ended(serial); }
  bool started() override { return timeline->has_reached(serial); }
  void notify(std::function<void()> listener) override;
  void notify_start(std::function<void()> listener) override;
  std::exception_ptr failure() override;
  EventTimes times() override;
  void single_out() override;
  std::shared_ptr<const void> recording() const override { return graph.lock(); }

  Gpu& gpu;
  const std::shared_ptr<Timeline> timeline;
  Timeline::Serial serial = 0;
  Verdict verdict;
  std::once_flag judged;
  std::exception_ptr own_failure;
  bool may_fail_alone = false; ///< A fault, on the other hand, stops all that comes after it.
  std::vector<std::shared_ptr<void>> needs; ///< What the device reads for it.
  std::weak_ptr<const void> graph;          ///< If it was captured.

  // For profiling.
  Marker start;
  Marker end;
  EventTimes span;
  std::once_flag measured;
};

} // namespace specfold::backend::cuda
