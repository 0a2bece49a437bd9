#pragma once

#include "backends/backend.hpp"
#include "backends/opencl/driver.hpp"

#include <atomic>

namespace specfold::backend::opencl {

/// One of our commands, which may be several of the driver's.
class OpenclEvent final : public Event, public std::enable_shared_from_this<OpenclEvent> {
public:
  explicit OpenclEvent(cl_context context) : context(context) {}
  ~OpenclEvent() override;

  bool wait(Timeout timeout) override;
  bool known_ended() const noexcept override { return state_ <= CL_COMPLETE; }
  bool started() override;
  void notify(std::function<void()> listener) override;
  std::exception_ptr failure() override;
  EventTimes times() override;

  /// Takes over the event of the driver's next command.
  void append(cl_event part);
  /// Null until there is a part.
  cl_event last() const { return (last_ ? last_ : first_).get(); }

  cl_context context;
  Bytes staging; ///< Host bytes that the command reads.

private:
  Owned<cl_event> first_;
  Owned<cl_event> last_;
  std::atomic<cl_int> state_ = CL_QUEUED; ///< Set when the command is seen to have ended.
  unsigned generation_ = process_generation();
};

} // namespace specfold::backend::opencl
