// Queues and events.

#include "api/dpctl/boundary.hpp"

using namespace specfold;
using namespace specfold::dpctl;

namespace {

DPCTLSyclQueueRef make_queue(DPCTLOpaqueSyclContext context, const Device& device,
                             error_handler_callback* handler, int properties) {
  check_in_context(context, device);
  if ((properties & ~(DPCTL_ENABLE_PROFILING | DPCTL_IN_ORDER)) != 0)
    fail(errc::invalid, "unknown queue properties {:#x}", properties);
  if (handler != nullptr) context.handler = handler;
  return new DPCTLOpaqueSyclQueue{
      Queue(device, {.profiling = (properties & DPCTL_ENABLE_PROFILING) != 0}), std::move(context),
      (properties & DPCTL_IN_ORDER) != 0};
}

/// A wait returns nothing, so the handler is the caller's way to learn of a failed command.
void wait_and_report(const auto& waitable, error_handler_callback* handler) {
  try {
    waitable.wait();
  } catch (...) {
    const errc code = record_failure();
    if (handler != nullptr) handler(static_cast<int>(code));
  }
}

EventTimes times_of(DPCTLSyclEventRef event) {
  return guarded([&] { return need(event, "event").times(); });
}

} // namespace

DPCTLSyclQueueRef DPCTLQueue_Create(DPCTLSyclContextRef context, DPCTLSyclDeviceRef device,
                                    error_handler_callback* handler, int properties) {
  return guarded([&] {
    return make_queue(need(context, "context"), need(device, "device"), handler, properties);
  });
}

DPCTLSyclQueueRef DPCTLQueue_CreateForDevice(DPCTLSyclDeviceRef device,
                                             error_handler_callback* handler, int properties) {
  return guarded([&] {
    const Device& target = need(device, "device");
    return make_queue({{target}}, target, handler, properties);
  });
}

DPCTLSyclQueueRef DPCTLQueue_Copy(DPCTLSyclQueueRef queue) { return copy_handle(queue); }

void DPCTLQueue_Delete(DPCTLSyclQueueRef queue) { delete queue; }

bool DPCTLQueue_AreEq(DPCTLSyclQueueRef a, DPCTLSyclQueueRef b) {
  return a != nullptr && b != nullptr && *a == *b;
}

size_t DPCTLQueue_Hash(DPCTLSyclQueueRef queue) {
  // All handles of one queue share its options.
  return guarded([&] { return std::hash<const void*>()(&need(queue, "queue").options()); });
}

DPCTLSyclBackendType DPCTLQueue_GetBackend(DPCTLSyclQueueRef queue) {
  return guarded([&] { return backend_type(need(queue, "queue").device()); });
}

DPCTLSyclContextRef DPCTLQueue_GetContext(DPCTLSyclQueueRef queue) {
  return guarded([&] { return new DPCTLOpaqueSyclContext(need(queue, "queue").context); });
}

DPCTLSyclDeviceRef DPCTLQueue_GetDevice(DPCTLSyclQueueRef queue) {
  return guarded([&] { return new DPCTLOpaqueSyclDevice{need(queue, "queue").device()}; });
}

bool DPCTLQueue_IsInOrder(DPCTLSyclQueueRef queue) { return queue != nullptr && queue->in_order; }

bool DPCTLQueue_HasEnableProfiling(DPCTLSyclQueueRef queue) {
  return queue != nullptr && queue->options().profiling;
}

void DPCTLQueue_Wait(DPCTLSyclQueueRef queue) {
  if (queue != nullptr) wait_and_report(*queue, queue->context.handler);
}

DPCTLSyclEventRef DPCTLQueue_SubmitBarrier(DPCTLSyclQueueRef queue) {
  return DPCTLQueue_SubmitBarrierForEvents(queue, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_SubmitBarrierForEvents(DPCTLSyclQueueRef queue,
                                                    const DPCTLSyclEventRef* deps, size_t ndeps) {
  return enqueue(queue, deps, ndeps,
                 [](const Queue& target, After after) { return target.barrier(after); });
}

DPCTLSyclEventRef DPCTLEvent_Create() {
  return guarded([] { return new DPCTLOpaqueSyclEvent; });
}

DPCTLSyclEventRef DPCTLEvent_Copy(DPCTLSyclEventRef event) { return copy_handle(event); }

void DPCTLEvent_Delete(DPCTLSyclEventRef event) { delete event; }

void DPCTLEvent_Wait(DPCTLSyclEventRef event) {
  if (event != nullptr) wait_and_report(*event, event->handler);
}

void DPCTLEvent_WaitAndThrow(DPCTLSyclEventRef event) { DPCTLEvent_Wait(event); }

DPCTLSyclBackendType DPCTLEvent_GetBackend(DPCTLSyclEventRef event) {
  return guarded([&] { return need(event, "event").backend; });
}

DPCTLSyclEventStatusType DPCTLEvent_GetCommandExecutionStatus(DPCTLSyclEventRef event) {
  return guarded([&] {
    const EventStatus status = need(event, "event").status();
    if (status == EventStatus::running) return DPCTL_RUNNING;
    return status < EventStatus::running ? DPCTL_SUBMITTED : DPCTL_COMPLETE;
  });
}

uint64_t DPCTLEvent_GetProfilingInfoSubmit(DPCTLSyclEventRef event) {
  return times_of(event).submitted;
}

uint64_t DPCTLEvent_GetProfilingInfoStart(DPCTLSyclEventRef event) {
  return times_of(event).started;
}

uint64_t DPCTLEvent_GetProfilingInfoEnd(DPCTLSyclEventRef event) { return times_of(event).ended; }
