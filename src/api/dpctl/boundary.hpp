#pragma once

// dpctl's handles, and what each of its functions does at its edge.

#include "api/dpctl/rules.hpp"
#include "specfold/bundle.hpp"
#include "specfold/dpctl.h"
#include "specfold/queue.hpp"
#include "support/c_boundary.hpp"

struct DPCTLOpaqueSyclDevice : specfold::Device {};
struct DPCTLDeviceVector : std::vector<specfold::Device> {};
struct DPCTLOpaqueSyclKernelBundle : specfold::ExecutableBundle {};
struct DPCTLOpaqueSyclKernel : specfold::Kernel {};

struct DPCTLOpaqueSyclContext {
  std::vector<specfold::Device> devices;
  error_handler_callback* handler = nullptr;
};

struct DPCTLOpaqueSyclQueue : specfold::Queue {
  DPCTLOpaqueSyclContext context; ///< With the queue's own handler, if it has one.
  bool in_order = false;
};

struct DPCTLOpaqueSyclEvent : specfold::Event {
  DPCTLSyclBackendType backend = DPCTL_UNKNOWN_BACKEND;
  error_handler_callback* handler = nullptr;
};

namespace specfold::dpctl {

/// Keeps the message of the exception being handled, and gives its code.
errc record_failure() noexcept;

/// What `body` returns; on failure null, false or zero.
template <class Body> auto guarded(const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    record_failure();
    return decltype(body())();
  }
}

template <class Handle> Handle* copy_handle(Handle* handle) noexcept {
  // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
  return guarded([&] { return new Handle(need(handle, "the handle")); });
}

void check_in_context(const DPCTLOpaqueSyclContext& context, const Device& device);

/// Hands `command` the queue and the events to wait for, and gives a handle to its event.
DPCTLSyclEventRef enqueue(DPCTLSyclQueueRef queue, const DPCTLSyclEventRef* deps, std::size_t ndeps,
                          const auto& command) noexcept {
  return guarded([&] {
    const DPCTLOpaqueSyclQueue& target = need(queue, "queue");
    std::vector<Event> after;
    for (const DPCTLOpaqueSyclEvent* event : need_array(deps, ndeps, "deps"))
      if (event != nullptr) after.push_back(*event);
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new)
    return new DPCTLOpaqueSyclEvent{command(target, after), backend_type(target.device()),
                                    target.context.handler};
  });
}

} // namespace specfold::dpctl
