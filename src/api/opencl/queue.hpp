#pragma once

#include "api/opencl/context.hpp"
#include "specfold/queue.hpp"

namespace specfold::icd {

class Queue final : public ObjectOf<Queue, cl_command_queue, CL_INVALID_COMMAND_QUEUE> {
public:
  static constexpr std::string_view noun = "command queue";

  Queue(Context& context, Device& device, cl_command_queue_properties flags,
        Properties<cl_queue_properties> properties = {});
  /// Does not wait: the commands go on.
  ~Queue() override;

  const Context* listener() const noexcept override { return context.get(); }
  bool is_profiling() const { return (flags & CL_QUEUE_PROFILING_ENABLE) != 0; }

  const Ref<Context> context;
  const Ref<Device> device;
  const Properties<cl_queue_properties> properties;
  // Only OpenCL 1.0's `clSetCommandQueueProperty` changes these, and it is not for threads.
  cl_command_queue_properties flags;
  specfold::Queue runtime;
};

} // namespace specfold::icd
