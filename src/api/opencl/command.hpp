#pragma once

#include "api/opencl/event.hpp"

namespace specfold::icd {

/// What all `clEnqueue*` calls share: a wait list before the work, and an event after it. With
/// neither, it allocates nothing.
class Command {
public:
  Command(Queue& queue, cl_command_type type, cl_uint count, const cl_event* wait_list,
          cl_event* event);

  After after() const { return after_; }

  /// For a copy with the host. A GPU makes one at once on an idle queue, and otherwise through
  /// several threads, so a caller that is going to block anyway lets the queue run out first.
  void clear_the_way(cl_bool blocking) const;
  /// Takes what the runtime has queued, waits for it if `blocking`, and gives the caller its event.
  void issue(specfold::Event work, cl_bool blocking = CL_FALSE) const;
  /// For a command that has nothing to do but keep its place.
  void issue_nothing(cl_bool blocking = CL_FALSE) const;

private:
  Queue& queue_;
  cl_command_type type_;
  cl_event* event_;
  cl_ulong queued_at_;
  std::vector<specfold::Event> after_;
};

} // namespace specfold::icd
