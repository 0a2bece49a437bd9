#include "api/opencl/event.hpp"

#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

using EventCallback = void(CL_CALLBACK*)(cl_event, cl_int, void*);

cl_event create_user_event(Context& context) { return make<Event>(context)->publish(); }

void set_user_event_status(Event& event, cl_int status) {
  require(event.user.has_value(), CL_INVALID_EVENT, "the event is a command's, not a user event");
  require(status <= CL_COMPLETE, CL_INVALID_VALUE, "{} is neither CL_COMPLETE nor negative",
          status);
  cl_int unset = CL_SUBMITTED;
  require(event.user_status.compare_exchange_strong(unset, status), CL_INVALID_OPERATION,
          "the user event already has the status {}", unset);
  const Ref<Event> kept = event; // A thread that wakes may release it.
  if (status == CL_COMPLETE) return event.user->complete();
  event.context->has_failed_user_event = true;
  event.user->fail(fmt::format("its status was set to {}", status));
}

void wait_for_events(cl_uint count, const cl_event* handles) {
  const std::span events = required_list(handles, count, "event_list");
  for (cl_event event : events) Event::from(events[0]).context->own(Event::from(event));
  std::exception_ptr failure;
  for (cl_event event : events) {
    try {
      await(Event::from(event).runtime);
    } catch (const Refusal&) {
      if (!failure) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

void set_event_callback(Event& event, cl_int status, EventCallback callback, void* user_data) {
  not_null(callback, "pfn_notify");
  require(status == CL_SUBMITTED || status == CL_RUNNING || status == CL_COMPLETE, CL_INVALID_VALUE,
          "no callback can be set for the status {}", status);
  auto call = [=, kept = Ref(event)](const specfold::Event&) {
    const cl_int now = kept->status();
    callback(kept.handle(), now < 0 ? now : status, user_data);
  };
  if (status == CL_SUBMITTED)
    event.runtime.when_submitted(std::move(call));
  else if (status == CL_RUNNING)
    event.runtime.when_started(std::move(call));
  else
    event.runtime.when_ended(std::move(call));
}

void get_event_info(Event& event, cl_event_info name, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_EVENT_COMMAND_QUEUE: return reply(event.queue.handle());
  case CL_EVENT_CONTEXT: return reply(event.context.handle());
  case CL_EVENT_COMMAND_TYPE: return reply(event.type);
  case CL_EVENT_COMMAND_EXECUTION_STATUS: return reply(event.status());
  case CL_EVENT_REFERENCE_COUNT: return reply(event.reference_count());
  default: refuse_query(name);
  }
}

void get_profiling_info(Event& event, cl_profiling_info name, size_t room, void* value,
                        size_t* size) {
  require(event.queued_at != 0, CL_PROFILING_INFO_NOT_AVAILABLE,
          "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE");
  require(event.status() == CL_COMPLETE, CL_PROFILING_INFO_NOT_AVAILABLE,
          "the command is not complete");
  const Reply reply{room, value, size};
  const EventTimes times = event.runtime.times();
  switch (name) {
  case CL_PROFILING_COMMAND_QUEUED: return reply(std::min(event.queued_at, times.submitted));
  case CL_PROFILING_COMMAND_SUBMIT: return reply(times.submitted);
  case CL_PROFILING_COMMAND_START: return reply(times.started);
  case CL_PROFILING_COMMAND_END:
  case CL_PROFILING_COMMAND_COMPLETE: return reply(times.ended);
  default: refuse_query(name);
  }
}

} // namespace

Event::Event(Queue& queue, cl_command_type type, specfold::Event runtime, cl_ulong queued_at)
    : context(queue.context), queue(queue), type(type), runtime(std::move(runtime)),
      queued_at(queued_at) {}

Event::Event(Context& context)
    : context(context), type(CL_COMMAND_USER), user(std::in_place), runtime(*user) {}

cl_int Event::status() const {
  if (user) return user_status;
  switch (runtime.status()) {
  case EventStatus::queued: return CL_QUEUED;
  case EventStatus::submitted: return CL_SUBMITTED;
  case EventStatus::running: return CL_RUNNING;
  case EventStatus::complete: return CL_COMPLETE;
  case EventStatus::failed: break;
  }
  try {
    runtime.wait();
  } catch (const Error& error) {
    show_kernel_failure(error);
    if (is_called_off(*context, error)) return CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
  }
  return CL_OUT_OF_RESOURCES;
}

bool is_called_off(const Context& context, const Error& failure) {
  return context.has_failed_user_event && failure.code() == errc::runtime;
}

void await(const specfold::Event& event) {
  try {
    event.wait();
  } catch (const Error& error) {
    show_kernel_failure(error);
    refuse(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{}", error.what());
  }
}

void serve_events(cl_icd_dispatch& table) {
  SERVE(clCreateUserEvent, create_user_event);
  SERVE(clSetUserEventStatus, set_user_event_status);
  SERVE(clRetainEvent, retain<Event>);
  SERVE(clReleaseEvent, release<Event>);
  SERVE(clWaitForEvents, wait_for_events);
  SERVE(clSetEventCallback, set_event_callback);
  SERVE(clGetEventInfo, get_event_info);
  SERVE(clGetEventProfilingInfo, get_profiling_info);
}

} // namespace specfold::icd
