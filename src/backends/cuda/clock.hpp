#pragma once

#include "backends/cuda/context.hpp"
#include "backends/stopwatch.hpp"
#include "specfold/event.hpp"

namespace specfold::backend::cuda {

/// Turns the intervals between events, which is all that CUDA measures, into times on the host's
/// steady clock. Safe from any thread.
class DeviceClock {
public:
  explicit DeviceClock(Context& context) : context_(context) {}

  /// Must come before `measure`. `stream` is idle.
  void calibrate(CUstream stream);
  /// Both markers are timed and complete.
  EventTimes measure(std::uint64_t submitted, const Marker& start, const Marker& end);

private:
  std::int64_t between(const Marker& from, const Marker& to);

  Context& context_;
  std::mutex mutex_;
  Marker reference_;
  std::uint64_t reference_time_ = 0;
};

/// Lets `stopwatch` read the time between two timed markers, once the device has passed both.
void connect(Stopwatch& stopwatch, Context& context, Marker start, Marker end);

} // namespace specfold::backend::cuda
