#include "backends/cuda/event.hpp"

#include "support/fail.hpp"

namespace specfold::backend::cuda {

void CudaEvent::notify(std::function<void()> listener) {
  single_out();
  timeline->listen(serial, std::move(listener));
  gpu.watcher.watch(timeline);
}

void CudaEvent::notify_start(std::function<void()> listener) {
  if (known_ended() || started()) return listener();
  single_out();
  timeline->listen(serial - 1, std::move(listener));
  gpu.watcher.watch(timeline);
}

std::exception_ptr CudaEvent::failure() try {
  if (std::exception_ptr fault = timeline->fault(serial)) return fault;
  if (verdict) std::call_once(judged, [&] { own_failure = verdict(); });
  return own_failure;
} catch (const Error&) {
  return std::current_exception();
}

EventTimes CudaEvent::times() {
  if (!end) fail(errc::profiling, "the event has no times: it was captured into a graph");
  std::call_once(measured, [&] { span = gpu.clock.measure(span.submitted, start, end); });
  return span;
}

void CudaEvent::single_out() try {
  timeline->marker(serial);
} catch (const Error&) { // NOLINT(bugprone-empty-catch): the next wait meets the fault too.
}

} // namespace specfold::backend::cuda
