#include "backends/cuda/clock.hpp"

#include "support/clock.hpp"

#include <algorithm>
#include <cmath>

namespace specfold::backend::cuda {

void DeviceClock::calibrate(CUstream stream) {
  const std::scoped_lock lock(mutex_);
  if (reference_) return;
  const Context::Scope scope(context_);
  Marker reference = context_.record(stream, /*timed=*/true);
  context_.check(driver.cuEventSynchronize(reference.get()), "read the clock");
  reference_time_ = host_time();
  reference_ = std::move(reference);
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

} // namespace specfold::backend::cuda
