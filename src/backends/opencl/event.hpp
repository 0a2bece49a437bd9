#pragma once

#include "backends/backend.hpp"
#include "backends/opencl/driver.hpp"

#include <atomic>

namespace specfold::backend::opencl {

/// One of our commands, which may be several of the driver's.
class OpenclEvent final : public Event {
public:
  explicit OpenclEvent(cl_context context) : context(context) {}
  ~OpenclEvent() override;

  bool wait(Timeout timeout) override;
  EventTimes times() override;
  bool known_complete() const noexcept override { return succeeded_; }

  /// Takes over the event of the driver's next command.
  void append(cl_event part);
  /// Null until there is a part.
  cl_event last() const { return (last_ ? last_ : first_).get(); }

  cl_context context;
  Bytes staging; ///< Host bytes that the command reads.

private:
  Owned<cl_event> first_;
  Owned<cl_event> last_;
  std::atomic<bool> succeeded_;
  unsigned generation_ = process_generation();
};

} // namespace specfold::backend::opencl
