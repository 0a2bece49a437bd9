#include "runtime/commands/waiting.hpp"

#include "runtime/commands/tuning.hpp"

#include <algorithm>
#include <utility>

namespace specfold {
namespace {

thread_local Interruption* innermost_interruption = nullptr;

} // namespace

Interruption::Interruption() noexcept : outer_(std::exchange(innermost_interruption, this)) {}

Interruption::~Interruption() { innermost_interruption = outer_; }

namespace runtime {

using std::chrono::nanoseconds;
using std::chrono::steady_clock;

Deadline Deadline::after(nanoseconds timeout) {
  Deadline deadline;
  // A wait too long to add to a clock is one without end.
  if (timeout > nanoseconds::max() / 2) return deadline;
  deadline.at_ = timeout.count() > 0 ? steady_clock::now() + timeout : steady_clock::time_point();
  return deadline;
}

backend::Timeout Deadline::left() const {
  if (!at_) return std::nullopt;
  return std::max<nanoseconds>(*at_ - steady_clock::now(), nanoseconds::zero());
}

bool Deadline::wait_for(backend::Event& event) const {
  for (Interruption* const interruption = innermost_interruption;;) {
    const backend::Timeout timeout = left();
    if (interruption == nullptr || (timeout && *timeout <= tuning::interruption_period))
      return event.wait(timeout);
    if (event.wait(tuning::interruption_period)) return true;
    if (interruption->requested()) throw Interrupted();
  }
}

} // namespace runtime
} // namespace specfold
