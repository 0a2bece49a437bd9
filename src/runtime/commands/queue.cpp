#include "runtime/commands/schedule.hpp"
#include "support/fail.hpp"

namespace specfold {

Queue::Queue(const Device& device, const QueueOptions& options)
    : impl_(runtime::Schedule::open(device, options)) {}

const Device& Queue::device() const noexcept { return impl_->device(); }

const QueueOptions& Queue::options() const noexcept { return impl_->options(); }

std::uintptr_t Queue::native_handle() const noexcept { return impl_->native_handle(); }

Event Queue::host_task(std::function<void()> task, After after) const {
  if (!task) fail(errc::invalid, "the host task is empty");
  return impl_->host_task(std::move(task), after);
}

Event Queue::marker(After after) const {
  return impl_->marker(after, /*holds_later_commands=*/false);
}

Event Queue::barrier(After after) const {
  return impl_->marker(after, /*holds_later_commands=*/true);
}

void Queue::follow_stream(std::uintptr_t cuda_stream) const { impl_->follow_stream(cuda_stream); }

void Queue::precede_stream(std::uintptr_t cuda_stream) const { impl_->precede_stream(cuda_stream); }

void Queue::wait() const { impl_->finish(runtime::Deadline::never()); }

bool Queue::wait_for(std::chrono::nanoseconds timeout) const {
  return impl_->finish(runtime::Deadline::after(timeout));
}

} // namespace specfold
