#include "backends/cuda/clock.hpp"

#include "support/clock.hpp"

#include <algorithm>
#include <cmath>

namespace specfold::backend::cuda {

void DeviceClock::calibrate(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  if (reference_) return;
  const Context::Scope scope(context_);
  // The host's time is taken first, so that no command seems to end after a wait for it has. The
  // quickest round trip is the least early.
  constexpr unsigned trips = 4;
  std::uint64_t quickest = UINT64_MAX;
  for (unsigned trip = 0; trip < trips; ++trip) {
    const std::uint64_t before = host_time();
    Marker marker = context_.record(stream, /*timed=*/true);
    context_.check(driver.cuEventSynchronize(marker.get()), "read the clock");
    const std::uint64_t elapsed = host_time() - before;
    if (elapsed >= quickest) continue;
    quickest = elapsed;
    reference_time_ = before;
    reference_ = std::move(marker);
  }
}

EventTimes DeviceClock::measure(std::uint64_t submitted, const Marker& start, const Marker& end) {
  const Context::Scope scope(context_);
  const std::scoped_lock lock(mutex_);
  // An interval is a float, so the reference moves along to keep them short.
  reference_time_ += between(reference_, start);
  reference_ = start;
  return {std::min(submitted, reference_time_), reference_time_,
          reference_time_ + between(start, end)};
}

std::int64_t DeviceClock::between(const Marker& from, const Marker& to) {
  float milliseconds = 0;
  context_.check(driver.cuEventElapsedTime(&milliseconds, from.get(), to.get()), "read the clock");
  return std::llround(1e6 * milliseconds);
}

void connect(Stopwatch& stopwatch, Context& context, Marker start, Marker end) {
  stopwatch.connect([&context, start = std::move(start),
                     end = std::move(end)]() -> std::optional<Stopwatch::Times> {
    const Context::Scope scope(context);
    float milliseconds = 0;
    if (driver.cuEventElapsedTime(&milliseconds, start.get(), end.get()) != Result::success)
      return std::nullopt;
    const std::chrono::nanoseconds time(std::llround(1e6 * milliseconds));
    return Stopwatch::Times{time, time};
  });
}

} // namespace specfold::backend::cuda
