#include "backends/opencl/event.hpp"

#include <thread>

namespace specfold::backend::opencl {

OpenclEvent::~OpenclEvent() {
  if (generation_ == process_generation()) return;
  std::ignore = first_.release(); // NOLINT(bugprone-unused-return-value)
  std::ignore = last_.release();  // NOLINT(bugprone-unused-return-value)
}

void OpenclEvent::append(cl_event part) { (first_ ? last_ : first_).reset(part); }

// OpenCL has no wait with a time limit. Each nap is a small part of the time waited so far.
bool OpenclEvent::wait(Timeout timeout) {
  using namespace std::chrono_literals;
  if (succeeded_) return true;
  cl_event event = last();
  if (!timeout) cl().WaitForEvents(1, &event);
  for (const auto start = std::chrono::steady_clock::now();;) {
    cl_int state = CL_COMPLETE;
    check(
        cl().GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr),
        "follow a command");
    if (state <= CL_COMPLETE) {
      check(state, "run a command");
      return succeeded_ = true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (timeout && waited >= *timeout) return false;
    if (waited < 100us)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 32, 1ms));
  }
}

EventTimes OpenclEvent::times() {
  const auto time = [](cl_event event, cl_profiling_info which) {
    cl_ulong nanoseconds = 0;
    check(cl().GetEventProfilingInfo(event, which, sizeof nanoseconds, &nanoseconds, nullptr),
          "time a command");
    return nanoseconds;
  };
  return {time(first_.get(), CL_PROFILING_COMMAND_QUEUED),
          time(first_.get(), CL_PROFILING_COMMAND_START), time(last(), CL_PROFILING_COMMAND_END)};
}

} // namespace specfold::backend::opencl
