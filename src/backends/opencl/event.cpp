#include "backends/opencl/event.hpp"

#include "specfold/error.hpp"

#include <thread>

namespace specfold::backend::opencl {
namespace {

/// A command that the driver cannot speak of has failed.
cl_int state_of(cl_event event) {
  cl_int state = CL_COMPLETE;
  const cl_int status =
      cl().GetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, nullptr);
  return status == CL_SUCCESS ? state : status;
}

} // namespace

OpenclEvent::~OpenclEvent() {
  if (generation_ == process_generation()) return;
  std::ignore = first_.release(); // NOLINT(bugprone-unused-return-value)
  std::ignore = last_.release();  // NOLINT(bugprone-unused-return-value)
}

void OpenclEvent::append(cl_event part) { (first_ ? last_ : first_).reset(part); }

// OpenCL has no wait with a time limit. Each nap is a small part of the time waited so far.
bool OpenclEvent::wait(Timeout timeout) {
  using namespace std::chrono_literals;
  if (known_ended()) return true;
  cl_event event = last();
  if (!timeout) cl().WaitForEvents(1, &event);
  for (const auto start = std::chrono::steady_clock::now();;) {
    if (const cl_int state = state_of(event); state <= CL_COMPLETE) {
      state_ = state;
      return true;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (timeout && waited >= *timeout) return false;
    if (waited < 100us)
      std::this_thread::yield();
    else
      std::this_thread::sleep_for(std::min<std::chrono::nanoseconds>(waited / 32, 1ms));
  }
}

bool OpenclEvent::started() { return state_of(first_.get()) <= CL_RUNNING; }

void OpenclEvent::notify(std::function<void()> listener) {
  struct Listener {
    std::shared_ptr<OpenclEvent> event;
    std::function<void()> call;
  };
  const auto ended = [](cl_event /*event*/, cl_int state, void* address) {
    const std::unique_ptr<Listener> listener(static_cast<Listener*>(address));
    listener->event->state_ = state;
    listener->call();
  };
  auto kept = std::make_unique<Listener>(shared_from_this(), std::move(listener));
  check(cl().SetEventCallback(last(), CL_COMPLETE, ended, kept.get()), "follow a command");
  std::ignore = kept.release(); // NOLINT(bugprone-unused-return-value)
}

std::exception_ptr OpenclEvent::failure() try {
  check(state_, "run a command");
  return nullptr;
} catch (const Error&) {
  return std::current_exception();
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
