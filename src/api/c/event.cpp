#include "api/c/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::capi;

namespace {

static_assert(SPECFOLD_EVENT_FAILED == static_cast<int>(EventStatus::failed));

Event::Callback to_callback(specfold_event_callback callback, void* data) {
  if (callback == nullptr) fail(errc::invalid, "callback is NULL");
  return [=](const Event& event) {
    const specfold_event handle{event};
    callback(&handle, data);
  };
}

const UserEvent& need_user_event(const specfold_event* event) {
  const std::optional<UserEvent>& user = need(event, "event").user;
  if (!user) fail(errc::invalid, "the event is not a user event");
  return *user;
}

} // namespace

specfold_status specfold_event_get_status(const specfold_event* event,
                                          specfold_event_status* out_status) {
  return guarded([&] {
    need(out_status, "out_status") =
        static_cast<specfold_event_status>(need(event, "event").status());
  });
}

specfold_status specfold_event_when_submitted(const specfold_event* event,
                                              specfold_event_callback callback, void* data) {
  return guarded([&] { need(event, "event").when_submitted(to_callback(callback, data)); });
}

specfold_status specfold_event_when_started(const specfold_event* event,
                                            specfold_event_callback callback, void* data) {
  return guarded([&] { need(event, "event").when_started(to_callback(callback, data)); });
}

specfold_status specfold_event_when_ended(const specfold_event* event,
                                          specfold_event_callback callback, void* data) {
  return guarded([&] { need(event, "event").when_ended(to_callback(callback, data)); });
}

specfold_status specfold_user_event_create(specfold_event** out_event) {
  return give(out_event, [] {
    const UserEvent user;
    return specfold_event{user, user};
  });
}

specfold_status specfold_user_event_complete(specfold_event* event) {
  return guarded([&] { need_user_event(event).complete(); });
}

specfold_status specfold_user_event_fail(specfold_event* event, const char* reason) {
  return guarded([&] { need_user_event(event).fail(need_text(reason, "reason")); });
}

specfold_status specfold_event_wait(const specfold_event* event) {
  return guarded([&] { need(event, "event").wait(); });
}

specfold_status specfold_event_wait_for(const specfold_event* event, uint64_t nanoseconds,
                                        bool* out_complete) {
  return guarded([&] {
    const std::chrono::nanoseconds timeout(std::min<uint64_t>(nanoseconds, INT64_MAX));
    bool& complete = need(out_complete, "out_complete");
    complete = need(event, "event").wait_for(timeout);
  });
}

specfold_status specfold_event_get_times(const specfold_event* event,
                                         specfold_event_times* out_times) {
  return guarded([&] {
    const EventTimes times = need(event, "event").times();
    need(out_times, "out_times") = {times.submitted, times.started, times.ended};
  });
}

void specfold_event_release(specfold_event* event) { delete event; }
