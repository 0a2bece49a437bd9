#include "api/opencl/command.hpp"

namespace specfold::icd {

Command::Command(Queue& queue, cl_command_type type, cl_uint count, const cl_event* wait_list,
                 cl_event* event)
    : queue_(queue), type_(type), event_(event),
      queued_at_(event != nullptr && queue.is_profiling() ? host_clock() : 0) {
  for (cl_event cause :
       optional_list(wait_list, count, "event_wait_list", CL_INVALID_EVENT_WAIT_LIST))
    after_.push_back(queue.context->own(Event::from(cause, CL_INVALID_EVENT_WAIT_LIST)).runtime);
}

void Command::clear_the_way(cl_bool blocking) const {
  if (blocking != CL_FALSE && !queue_.device->is_host() &&
      (queue_.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0)
    await(queue_.runtime.marker());
}

void Command::issue(specfold::Event work, cl_bool blocking) const {
  if (blocking != CL_FALSE) await(work);
  if (event_ != nullptr)
    *event_ = make<Event>(queue_, type_, std::move(work), queued_at_)->publish();
}

void Command::issue_nothing(cl_bool blocking) const {
  // Out of order, a marker with no list would wait for every command.
  const specfold::Event done;
  issue(queue_.runtime.marker(after_.empty() ? After(&done, 1) : after()), blocking);
}

} // namespace specfold::icd
