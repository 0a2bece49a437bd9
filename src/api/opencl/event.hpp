#pragma once

#include "api/opencl/queue.hpp"

namespace specfold::icd {

class Event final : public ObjectOf<Event, cl_event, CL_INVALID_EVENT> {
public:
  static constexpr std::string_view noun = "event";

  Event(Queue& queue, cl_command_type type, specfold::Event runtime, cl_ulong queued_at);
  /// A user event.
  explicit Event(Context& context);

  const Context* listener() const noexcept override { return context.get(); }
  /// As `CL_EVENT_COMMAND_EXECUTION_STATUS`.
  cl_int status() const;

  const Ref<Context> context;
  const Ref<Queue> queue{};
  const cl_command_type type;
  const std::optional<UserEvent> user{};
  std::atomic<cl_int> user_status = CL_SUBMITTED;
  const specfold::Event runtime;
  const cl_ulong queued_at = 0; ///< Zero unless its queue was profiling.
};

/// Whether a command's failure may have come from a user event, rather than from the device.
bool is_called_off(const Context& context, const Error& failure);

/// Waits, and refuses if the command has failed.
void await(const specfold::Event& event);

} // namespace specfold::icd
