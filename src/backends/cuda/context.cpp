#include "backends/cuda/context.hpp"

#include "support/fail.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace specfold::backend::cuda {
namespace {

/// After one of these, every call on the context gives the same result.
bool is_fault(Result result) {
  return result == Result::illegal_address || result == Result::launch_timeout ||
         result == Result::assertion ||
         (result >= Result::hardware_stack_error && result <= Result::launch_failed);
}

} // namespace

Context::Current::Current(Context& context) {
  CUcontext wanted = context.handle();
  CUcontext current = nullptr;
  driver.cuCtxGetCurrent(&current);
  // If this fails, so does the next call, which says what it was for.
  pushed_ = current != wanted && driver.cuCtxPushCurrent(wanted) == Result::success;
}

Context::Current::~Current() {
  if (CUcontext popped = nullptr; pushed_) driver.cuCtxPopCurrent(&popped);
}

CUcontext Context::handle() {
  CUcontext handle = handle_.load(std::memory_order_acquire);
  if (handle != nullptr) return handle;
  check(driver.cuDevicePrimaryCtxRetain(&handle, device_), "start a context");
  handle_.store(handle, std::memory_order_release);
  return handle;
}

Marker Context::marker(bool timed) {
  std::vector<CUevent>& spares = spare_events_[timed ? 1 : 0];
  CUevent event = nullptr;
  if (const std::scoped_lock lock(mutex_); !spares.empty()) {
    event = spares.back();
    spares.pop_back();
  }
  if (event == nullptr)
    check(driver.cuEventCreate(&event, timed ? 0 : event_without_timing), "create an event");
  return {event, [this, &spares](CUevent spare) {
            const std::scoped_lock lock(mutex_);
            spares.push_back(spare);
          }};
}

void Context::record(const Marker& marker, CUstream stream) {
  check(driver.cuEventRecord(marker.get(), stream), "record an event");
}

Marker Context::record(CUstream stream, bool timed) {
  Marker fresh = marker(timed);
  record(fresh, stream);
  return fresh;
}

void Context::suspect(const void* owner, std::uint64_t serial, const std::string& kernel) {
  const std::scoped_lock lock(mutex_);
  const auto known = std::ranges::find_if(suspects_, [&](const Suspect& suspect) {
    return suspect.owner == owner && suspect.kernel == kernel;
  });
  if (known != suspects_.end())
    known->serial = serial;
  else
    suspects_.push_back({owner, serial, kernel});
}

void Context::acquit(const void* owner, std::uint64_t through) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(suspects_, [&](const Suspect& suspect) {
    return suspect.owner == owner && suspect.serial <= through;
  });
}

bool Context::may_be_running_kernels() {
  const std::scoped_lock lock(mutex_);
  return !suspects_.empty();
}

void Context::raise(Result result, std::string_view action, errc code) {
  if (!is_fault(result))
    fail(result == Result::out_of_memory ? errc::memory_allocation : code, "cannot {} on {}: {}",
         action, id_, describe(result));

  const std::scoped_lock lock(mutex_);
  if (fault_.empty()) {
    std::set<std::string_view> names;
    for (const Suspect& suspect : suspects_) names.insert(suspect.kernel);
    const std::string culprit =
        names.empty() ? "a command" : fmt::format("kernel '{}'", fmt::join(names, "' or '"));
    fault_ = fmt::format("{} faulted on {}: {}. CUDA cannot use the device again in this process",
                         culprit, id_, describe(result));
  }
  throw Error(errc::kernel, fault_);
}

} // namespace specfold::backend::cuda
