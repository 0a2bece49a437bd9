#include "backends/cuda/timeline.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace specfold::backend::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// The driver's own waits spin throughout, and cannot time out. After this long a nap is cheap.
constexpr auto spin_time = 20ms;
constexpr auto nap = 50us;

CUstream open_stream(Context& context, std::optional<std::uintptr_t> given) {
  const Context::Scope scope(context);
  auto* stream = reinterpret_cast<CUstream>(given.value_or(0));
  if (!given) {
    context.check(driver.cuStreamCreate(&stream, stream_non_blocking), "create a stream");
    return stream;
  }
  CUcontext owner = nullptr;
  context.check(driver.cuStreamGetCtx(stream, &owner), "use the given stream", errc::invalid);
  if (owner != context.handle())
    fail(errc::invalid, "the given stream is not in the primary context of {}", context.id());
  return stream;
}

} // namespace

Timeline::Timeline(Context& context, std::optional<std::uintptr_t> stream)
    : context_(context), stream_(open_stream(context, stream)), owns_stream_(!stream) {}

Timeline::~Timeline() {
  if (owns_stream_ && generation_ == process_generation()) driver.cuStreamDestroy(stream_);
}

Timeline::Serial Timeline::advance(Verdict verdict) {
  const std::scoped_lock lock(mutex_);
  ++submitted_;
  if (verdict) verdicts_.emplace_back(submitted_, std::move(verdict));
  return submitted_;
}

const std::pair<Timeline::Serial, Marker>& Timeline::find_or_record(Serial serial) {
  const auto known =
      std::ranges::lower_bound(markers_, serial, {}, [](auto& m) { return m.first; });
  if (known != markers_.end()) return *known;
  const Context::Scope scope(context_);
  return markers_.emplace_back(submitted_, context_.record(stream_));
}

Marker Timeline::marker(Serial serial) {
  const std::scoped_lock lock(mutex_);
  return known_complete(serial) ? nullptr : find_or_record(serial).second;
}

bool Timeline::wait(Serial serial, Timeout timeout) {
  if (known_complete(serial)) return true;
  const Context::Scope scope(context_);
  const Clock::time_point start = Clock::now();
  while (!poll(serial)) {
    const Clock::duration waited = Clock::now() - start;
    if (timeout && waited >= *timeout) return false;
    if (waited > spin_time) std::this_thread::sleep_for(nap);
  }
  return true;
}

bool Timeline::poll(Serial serial) {
  Marker marker;
  {
    const std::scoped_lock lock(mutex_);
    if (known_complete(serial)) return true;
    const bool marked = !markers_.empty() && markers_.back().first >= serial;
    if (marked || !owns_stream_ || serial != submitted_)
      std::tie(serial, marker) = find_or_record(serial);
  }
  const Result result = marker ? driver.cuEventQuery(marker.get()) : driver.cuStreamQuery(stream_);
  if (result == Result::not_ready) return false;
  context_.check(result, "wait for a command");
  retire(serial);
  return true;
}

void Timeline::retire(Serial serial) {
  const std::scoped_lock lock(mutex_);
  if (known_complete(serial)) return;

  while (!markers_.empty() && markers_.front().first <= serial) markers_.pop_front();
  for (; !verdicts_.empty() && verdicts_.front().first <= serial; verdicts_.pop_front()) {
    try {
      verdicts_.front().second();
    } catch (const Error&) {
      if (!failure_) failure_ = std::current_exception();
    }
  }
  context_.acquit(this, serial);
  complete_.store(serial, std::memory_order_release);
}

void Timeline::report_failure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

} // namespace specfold::backend::cuda
