#include "backends/cuda/timeline.hpp"

#include "backends/cuda/capture.hpp"
#include "backends/cuda/tuning.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <thread>
#include <utility>

namespace specfold::backend::cuda {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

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

void Timeline::take_over_from_other_thread() {
  const std::scoped_lock lock(mutex_);
  if (markers_.empty() || is_capturing(stream_)) return;
  context_.check(driver.cuStreamWaitEvent(stream_, markers_.back().second.get(), 0),
                 "wait for earlier commands");
}

Timeline::Serial Timeline::advance() {
  const std::scoped_lock lock(mutex_);
  ++submitted_;
  if (is_per_thread()) find_or_record(submitted_); // No other thread could.
  return submitted_;
}

void Timeline::close() {
  std::unique_lock lock(mutex_);
  const Serial last = submitted_;
  lock.unlock();
  retire(last);
}

const Timeline::Marked* Timeline::find_or_record(Serial serial) {
  const auto known = std::ranges::lower_bound(markers_, serial, {}, &Marked::first);
  if (known != markers_.end()) return &*known;
  const Context::Scope scope(context_);
  if (is_capturing(stream_)) return nullptr;
  if (is_per_thread() && !markers_.empty())
    driver.cuStreamWaitEvent(stream_, markers_.back().second.get(), 0);
  return &markers_.emplace_back(submitted_, context_.record(stream_));
}

Marker Timeline::marker(Serial serial) {
  const std::scoped_lock lock(mutex_);
  const Marked* marked = known_ended(serial) ? nullptr : find_or_record(serial);
  return marked != nullptr ? marked->second : nullptr;
}

bool Timeline::wait(Serial serial, Timeout timeout) {
  if (known_ended(serial)) return true;
  const Context::Scope scope(context_);
  const Clock::time_point start = Clock::now();
  for (Answer answer = poll(serial); answer != Answer::ended; answer = poll(serial)) {
    const Clock::duration waited = Clock::now() - start;
    if (timeout && waited >= *timeout) return false;
    if (answer == Answer::cannot_ask)
      fail(errc::invalid, "cannot wait on {} while the stream is being captured into a graph",
           context_.id());
    if (waited > tuning::spin_time) std::this_thread::sleep_for(tuning::nap);
  }
  return true;
}

bool Timeline::has_reached(Serial serial) {
  std::unique_lock lock(mutex_);
  const bool is_marked = std::ranges::binary_search(markers_, serial - 1, {}, &Marked::first);
  lock.unlock();
  return is_marked ? wait(serial - 1, 0ns) : known_ended(serial - 1);
}

Timeline::Answer Timeline::poll(Serial serial) try {
  Marker marker;
  {
    const std::scoped_lock lock(mutex_);
    if (known_ended(serial)) return Answer::ended;
    const bool is_marked = !markers_.empty() && markers_.back().first >= serial;
    if (is_marked || !owns_stream_ || serial != submitted_) {
      const Marked* marked = find_or_record(serial);
      if (marked == nullptr) return Answer::cannot_ask;
      std::tie(serial, marker) = *marked;
    } else if (is_capturing(stream_)) {
      return Answer::cannot_ask;
    }
  }
  const Result result = marker ? driver.cuEventQuery(marker.get()) : driver.cuStreamQuery(stream_);
  if (result == Result::not_ready) return Answer::not_yet;
  context_.check(result, "wait for a command");
  retire(serial);
  return Answer::ended;
} catch (const Error&) {
  retire(serial, std::current_exception());
  return Answer::ended;
}

void Timeline::retire(Serial serial, const std::exception_ptr& fault) {
  std::unique_lock lock(mutex_);
  if (known_ended(serial)) return;
  if (fault && !fault_) {
    fault_ = fault;
    last_before_fault_ = ended_.load();
  }
  while (!markers_.empty() && markers_.front().first <= serial) markers_.pop_front();
  context_.acquit(this, serial);
  ended_.store(serial, std::memory_order_release);

  std::vector<std::function<void()>> due;
  for (; !listeners_.empty() && listeners_.begin()->first <= serial;
       listeners_.erase(listeners_.begin()))
    due.push_back(std::move(listeners_.begin()->second));
  lock.unlock();
  for (const auto& listener : due) listener();
}

std::exception_ptr Timeline::fault(Serial serial) {
  return serial > last_before_fault_ ? fault_ : nullptr;
}

void Timeline::listen(Serial serial, std::function<void()> listener) {
  std::unique_lock lock(mutex_);
  if (!known_ended(serial)) {
    listeners_.emplace(serial, std::move(listener));
    return;
  }
  lock.unlock();
  listener();
}

bool Timeline::serve_listeners() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (listeners_.empty()) return false;
    const Serial first = listeners_.begin()->first;
    lock.unlock();
    if (!wait(first, 0ns)) return true;
  }
}

} // namespace specfold::backend::cuda
