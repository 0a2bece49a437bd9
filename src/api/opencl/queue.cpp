#include "api/opencl/queue.hpp"

#include "api/opencl/command.hpp"
#include "api/opencl/entry.hpp"

namespace specfold::icd {
namespace {

constexpr cl_command_queue_properties host_queue_flags =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

specfold::Queue open_queue(const Device& device, cl_command_queue_properties flags) {
  constexpr cl_command_queue_properties on_device =
      CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  constexpr cl_command_queue_properties known =
      host_queue_flags | on_device | CL_QUEUE_ON_DEVICE_DEFAULT;
  require((flags & ~known) != 0 || (flags & on_device) != on_device, CL_INVALID_QUEUE_PROPERTIES,
          "specfold has no device-side enqueue");
  require((flags & ~host_queue_flags) == 0, CL_INVALID_VALUE, "{:#x} are not a queue's properties",
          flags);
  return specfold::Queue(device.runtime,
                         {.profiling = (flags & CL_QUEUE_PROFILING_ENABLE) != 0,
                          .out_of_order = (flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0,
                          .max_threads = device.compute_units});
}

cl_command_queue create_queue(Context& context, cl_device_id device,
                              cl_command_queue_properties flags) {
  return make<Queue>(context, context.member(device), flags)->publish();
}

cl_command_queue create_queue_with_properties(Context& context, cl_device_id handle,
                                              const cl_queue_properties* list) {
  Device& device = context.member(handle);
  Properties<cl_queue_properties> properties(list, {CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE},
                                             CL_INVALID_VALUE);
  const cl_command_queue_properties flags = properties.find(CL_QUEUE_PROPERTIES).value_or(0);
  require(!properties.find(CL_QUEUE_SIZE) || (flags & CL_QUEUE_ON_DEVICE) != 0, CL_INVALID_VALUE,
          "only a queue on the device has a size");
  return make<Queue>(context, device, flags, std::move(properties))->publish();
}

void get_queue_info(Queue& queue, cl_command_queue_info name, size_t room, void* value,
                    size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_QUEUE_CONTEXT: return reply(queue.context.handle());
  case CL_QUEUE_DEVICE: return reply(queue.device.handle());
  case CL_QUEUE_REFERENCE_COUNT: return reply(queue.reference_count());
  case CL_QUEUE_PROPERTIES: return reply(queue.flags);
  case CL_QUEUE_PROPERTIES_ARRAY: return reply(queue.properties.words());
  case CL_QUEUE_DEVICE_DEFAULT: return reply(cl_command_queue{});
  case CL_QUEUE_SIZE: refuse(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size");
  default: refuse_query(name);
  }
}

/// Commands are on their way as soon as they are queued.
void flush(Queue& /*queue*/) {}

void finish(Queue& queue) {
  try {
    queue.runtime.wait();
  } catch (const Error& error) {
    show_kernel_failure(error);
    // The application knows of the commands that it has called off.
    if (!is_called_off(*queue.context, error)) refuse(CL_OUT_OF_RESOURCES, "{}", error.what());
  }
}

void set_queue_property(Queue& queue, cl_command_queue_properties changed, cl_bool enable,
                        cl_command_queue_properties* old) {
  require((changed & ~host_queue_flags) == 0, CL_INVALID_VALUE,
          "{:#x} are not a queue's properties", changed);
  if (old != nullptr) *old = queue.flags;
  const auto flags = enable != CL_FALSE ? queue.flags | changed : queue.flags & ~changed;
  if (flags == queue.flags) return;
  finish(queue);
  queue.runtime = open_queue(*queue.device, flags);
  queue.flags = flags;
}

void enqueue_marker(Queue& queue, cl_uint count, const cl_event* after, cl_event* event) {
  const Command command(queue, CL_COMMAND_MARKER, count, after, event);
  command.issue(queue.runtime.marker(command.after()));
}

void enqueue_barrier(Queue& queue, cl_uint count, const cl_event* after, cl_event* event) {
  const Command command(queue, CL_COMMAND_BARRIER, count, after, event);
  command.issue(queue.runtime.barrier(command.after()));
}

void enqueue_plain_marker(Queue& queue, cl_event* event) {
  enqueue_marker(queue, 0, nullptr, not_null(event, "event"));
}

void enqueue_plain_barrier(Queue& queue) { enqueue_barrier(queue, 0, nullptr, nullptr); }

void enqueue_wait_for_events(Queue& queue, cl_uint count, const cl_event* events) {
  for (cl_event event : required_list(events, count, "event_list")) Event::from(event);
  enqueue_barrier(queue, count, events, nullptr);
}

} // namespace

Queue::Queue(Context& context, Device& device, cl_command_queue_properties flags,
             Properties<cl_queue_properties> properties)
    : context(context), device(device), properties(std::move(properties)), flags(flags),
      runtime(open_queue(device, flags)) {}

Queue::~Queue() {
  try {
    // The runtime's queue waits when its last handle goes, so a callback keeps one until it is
    // idle.
    const specfold::Event end = runtime.marker();
    if (!end.is_complete()) end.when_ended([kept = std::move(runtime)](const specfold::Event&) {});
  } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): its device is lost.
  }
}

void serve_queues(cl_icd_dispatch& table) {
  SERVE(clCreateCommandQueue, create_queue);
  SERVE(clCreateCommandQueueWithProperties, create_queue_with_properties);
  SERVE(clRetainCommandQueue, retain<Queue>);
  SERVE(clReleaseCommandQueue, release<Queue>);
  SERVE(clGetCommandQueueInfo, get_queue_info);
  SERVE(clSetCommandQueueProperty, set_queue_property);
  SERVE(clFlush, flush);
  SERVE(clFinish, finish);
  SERVE(clEnqueueMarkerWithWaitList, enqueue_marker);
  SERVE(clEnqueueBarrierWithWaitList, enqueue_barrier);
  SERVE(clEnqueueMarker, enqueue_plain_marker);
  SERVE(clEnqueueBarrier, enqueue_plain_barrier);
  SERVE(clEnqueueWaitForEvents, enqueue_wait_for_events);
}

} // namespace specfold::icd
