#include "runtime/commands/in_flight.hpp"
#include "support/fail.hpp"

namespace specfold {
namespace {

using runtime::Deadline;
using runtime::HostEvent;
using runtime::Workers;

bool await(const runtime::CommandPtr& command, const Deadline& deadline) {
  if (!command) return true;
  check_usable(*command);
  if (HostEvent::of_running_task() != nullptr) runtime::refuse_to_wait_for_own_task({command});
  if (!wait_and_release(*command, deadline)) return false;
  if (const std::exception_ptr failure = command->failure()) std::rethrow_exception(failure);
  return true;
}

runtime::Job to_job(const Event& event, Event::Callback callback) {
  if (!callback) fail(errc::invalid, "the callback is empty");
  return [event, callback = std::move(callback)] { callback(event); };
}

std::exception_ptr user_failure(std::string_view reason) {
  return std::make_exception_ptr(
      Error(errc::runtime, fmt::format("a user event failed: {}", reason)));
}

} // namespace

std::string_view to_string(EventStatus status) noexcept {
  static constexpr auto names =
      std::to_array<std::string_view>({"queued", "submitted", "running", "complete", "failed"});
  return names[static_cast<std::size_t>(status)];
}

void Event::wait() const { await(impl_, Deadline::never()); }

bool Event::wait_for(std::chrono::nanoseconds timeout) const {
  return await(impl_, Deadline::after(timeout));
}

bool Event::is_complete() const {
  if (!impl_) return true;
  check_usable(*impl_);
  return impl_->has_ended();
}

EventStatus Event::status() const {
  if (!impl_) return EventStatus::complete;
  check_usable(*impl_);
  return impl_->status();
}

void Event::when_submitted(Callback callback) const {
  runtime::Job job = to_job(*this, std::move(callback));
  if (!impl_) return Workers::callbacks().post(std::move(job));
  impl_->when_submitted(Workers::callbacks(), std::move(job));
}

void Event::when_started(Callback callback) const {
  runtime::Job job = to_job(*this, std::move(callback));
  if (!impl_) return Workers::callbacks().post(std::move(job));
  check_usable(*impl_);
  impl_->when_started(Workers::callbacks(), std::move(job));
}

void Event::when_ended(Callback callback) const {
  runtime::Job job = to_job(*this, std::move(callback));
  if (!impl_) return Workers::callbacks().post(std::move(job));
  check_usable(*impl_);
  impl_->when_ended(Workers::callbacks(), std::move(job));
}

EventTimes Event::times() const {
  if (!impl_ || !impl_->is_timed())
    fail(errc::profiling, "the event has no times: its queue was not made with profiling");
  wait();
  const EventTimes times = impl_->event()->times();
  if (!impl_->first_piece) return times;
  const EventTimes first = Event(impl_->first_piece).times();
  return {first.submitted, first.started, times.ended};
}

class UserEvent::Promise {
public:
  Promise() = default;
  Promise(const Promise&) = delete;
  Promise& operator=(const Promise&) = delete;
  ~Promise() {
    if (!event->known_ended()) event->end(user_failure("it was dropped before it was completed"));
  }

  void end(std::exception_ptr failure) const {
    if (!event->end(std::move(failure)))
      specfold::fail(errc::invalid, "the user event has already ended");
  }

  const std::shared_ptr<HostEvent> event = std::make_shared<HostEvent>(HostEvent::EndedBy::user);
};

UserEvent::UserEvent() : UserEvent(std::make_shared<Promise>()) {}

UserEvent::UserEvent(std::shared_ptr<Promise> promise)
    : Event(std::make_shared<runtime::Command>(promise->event, /*timed=*/false)),
      promise_(std::move(promise)) {}

void UserEvent::complete() const { promise_->end(nullptr); }

void UserEvent::fail(std::string_view reason) const { promise_->end(user_failure(reason)); }

} // namespace specfold
