#include "runtime/commands/in_flight.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/geometry.hpp"
#include "support/fail.hpp"
#include "support/small_bytes.hpp"

namespace specfold {

using namespace std::chrono_literals;
using runtime::Access;
using runtime::backend_of;

class runtime::QueueState {
public:
  QueueState(const Device& device, const QueueOptions& options)
      : options(options), in_flight(InFlight::create(device, options.profiling)),
        queue(backend_of(device).create_queue(options)) {}

  QueueState(const QueueState&) = delete;
  QueueState& operator=(const QueueState&) = delete;

  ~QueueState() {
    if (Access::impl(in_flight->device())->lost_to_fork()) {
      std::ignore = queue.release(); // NOLINT(bugprone-unused-return-value)
      return;
    }
    try {
      finish(std::nullopt);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the command's event still has it.
    }
  }

  /// `command` hands one command to the back end; `kernel` and `uses` live until it is complete.
  template <class Command>
  Event submit(After after, std::span<const Value> uses, const Command& command,
               const std::shared_ptr<SpecializedKernel>& kernel = {}) {
    backend_of(in_flight->device());
    for (const Event& event : after)
      if (const auto& origin = Access::origin(event)) backend_of(origin->device());

    std::unique_lock lock(submitting_);
    for (const Event& event : after)
      if (const auto& origin = Access::origin(event); origin && origin != in_flight)
        queue->wait_for(Access::impl(event));
    backend::EventPtr event = command(*queue);
    const bool complete = event->known_complete();
    const InFlight::Serial earlier = in_flight->recorded();
    const bool crowded = !complete && in_flight->record(event, kernel, uses);
    lock.unlock();

    if (complete) in_flight->release(earlier);
    if (crowded) in_flight->trim();
    return Access::make<Event>(std::move(event), in_flight);
  }

  Event mark(After after) {
    return submit(after, {}, [](backend::Queue& queue) { return queue.mark(); });
  }

  Event copy(void* to, const void* from, std::size_t bytes, std::span<const Value> uses,
             After after) {
    if (bytes == 0) return mark(after);
    return submit(after, uses, [&](backend::Queue& queue) { return queue.copy(to, from, bytes); });
  }

  bool finish(backend::Timeout timeout) {
    backend_of(in_flight->device());
    const InFlight::Serial count = in_flight->recorded();
    try {
      if (!queue->finish(timeout)) return false;
    } catch (const Error&) {
      in_flight->trim();
      throw;
    }
    in_flight->release(count);
    return true;
  }

  const QueueOptions options;
  const std::shared_ptr<InFlight> in_flight;
  std::unique_ptr<backend::Queue> queue;

private:
  ForkSafeMutex submitting_;
};

namespace {

/// A wait too long to add to a clock is one without end.
backend::Timeout to_timeout(std::chrono::nanoseconds timeout) {
  if (timeout > std::chrono::nanoseconds::max() / 2) return std::nullopt;
  return std::max(timeout, 0ns);
}

bool await(const backend::EventPtr& event, runtime::InFlight& origin, backend::Timeout timeout) {
  backend_of(origin.device());
  if (!event->wait(timeout)) return false;
  origin.release_through(*event);
  return true;
}

void check_writable(std::string_view operation, const Memory& memory) {
  if (memory.access() == MemoryAccess::read_only)
    fail(errc::invalid, "{}: the destination is read-only", operation);
}

[[noreturn]] void fail_to_reach(std::string_view operation, const Device& device,
                                const Memory& memory) {
  fail(errc::invalid, "{}: {} cannot reach {} memory of {}", operation, device.info().id,
       to_string(memory.kind()), memory.device().info().id);
}

/// A copy also takes whatever the host can reach.
void check_copyable(const Device& device, const Memory& memory) {
  const Device& home = memory.device();
  if (home == device || home.info().abilities.runs_on_host) return;
  backend_of(home);
  if (memory.kind() == MemoryKind::device) fail_to_reach("copy", device, memory);
}

void check_copy(std::span<const std::byte> to, std::span<const std::byte> from) {
  if (to.size() != from.size())
    fail(errc::invalid, "copy: the destination has {} bytes, but the source has {}", to.size(),
         from.size());
  const std::less<> before;
  if (before(to.data(), from.data() + from.size()) && before(from.data(), to.data() + to.size()))
    fail(errc::invalid, "copy: the source and the destination overlap");
}

std::span<const std::byte> bytes_of(const Memory& memory) {
  return {static_cast<const std::byte*>(memory.data()), memory.size()};
}

void check_local_memory(const KernelInfo& kernel, const DeviceInfo& device, std::size_t bytes) {
  if (bytes > device.local_memory_bytes)
    fail(errc::memory_allocation, "kernel '{}' needs {} bytes of local memory, but {} has {}",
         kernel.name, bytes, device.id, device.local_memory_bytes);
}

/// Checks and compiles a launch, and hands it to `use`. An empty range gives null.
template <class Use>
auto with_launch(const Device& device, const Kernel& kernel, const NdRange& range,
                 std::span<const Value> arguments, const Use& use) {
  const backend::Device& target = backend_of(device);
  const DeviceInfo& limits = target.info();
  runtime::SpecializedKernel& code = *Access::impl(kernel);
  if (code.device() != device)
    fail(errc::invalid, "kernel '{}' was built for {}, but the queue is on {}", code.info().name,
         code.device().info().id, limits.id);

  const runtime::FrozenKernel& frozen = code.frozen();
  SmallBytes block(frozen.block.size);
  const runtime::PackedArguments packed = pack_arguments(code, arguments, block.data());
  runtime::Geometry geometry = plan_geometry(range, frozen, target, limits.max_group_size);
  if (geometry.empty()) return use(nullptr);

  const auto choose_code = [&] {
    codegen::LaunchFacts facts = geometry.facts();
    facts.aligned_pointers = packed.aligned_pointers;
    facts.unaliased_pointers = packed.unaliased_pointers;
    facts.small_buffers = packed.small_buffers;
    facts.outgrows_caches = facts.plentiful && packed.buffer_bytes >= facts.cache_bytes;
    facts.small_local_arguments = packed.local_bytes <= codegen::LaunchFacts::small_local_bytes;
    return &code.executable(target.useful_facts(facts), block.data());
  };
  const backend::Executable* executable = choose_code();
  // Compiled code may allow smaller groups than its device does.
  while (geometry.group_items() > executable->report().max_group_size) {
    geometry = plan_geometry(range, frozen, target, executable->report().max_group_size);
    executable = choose_code();
  }
  check_local_memory(frozen.info, limits,
                     executable->report().local_memory_bytes + packed.local_bytes);

  const backend::Launch launch{executable,        block.span(),    geometry.global,
                               geometry.group,    geometry.offset, geometry.dimensions,
                               packed.local_bytes};
  return use(&launch);
}

} // namespace

void Event::wait() const {
  if (impl_) await(impl_, *origin_, std::nullopt);
}

bool Event::wait_for(std::chrono::nanoseconds timeout) const {
  return !impl_ || await(impl_, *origin_, to_timeout(timeout));
}

bool Event::is_complete() const {
  if (!impl_) return true;
  backend_of(origin_->device());
  try {
    return impl_->wait(0ns);
  } catch (const Error&) {
    return true;
  }
}

EventTimes Event::times() const {
  if (!impl_ || !origin_->profiling())
    fail(errc::profiling, "the event has no times: its queue was not made with profiling");
  wait();
  return impl_->times();
}

Queue::Queue(const Device& device, const QueueOptions& options) {
  if (options.cuda_stream && !device.info().abilities.takes_cuda_stream)
    fail(errc::backend_mismatch, "{} cannot submit to a CUDA stream", device.info().id);
  impl_ = std::make_shared<runtime::QueueState>(device, options);
}

const Device& Queue::device() const noexcept { return impl_->in_flight->device(); }

const QueueOptions& Queue::options() const noexcept { return impl_->options; }

std::uintptr_t Queue::native_handle() const noexcept { return impl_->queue->native_handle(); }

Event Queue::copy(const Memory& to, const Memory& from, After after) const {
  check_writable("copy", to);
  check_copyable(device(), to);
  check_copyable(device(), from);
  check_copy(bytes_of(to), bytes_of(from));
  return impl_->copy(to.data(), from.data(), to.size(), std::array<Value, 2>{to, from}, after);
}

Event Queue::copy(const Memory& to, std::span<const std::byte> from, After after) const {
  check_writable("copy", to);
  check_copyable(device(), to);
  check_copy(bytes_of(to), from);
  return impl_->copy(to.data(), from.data(), to.size(), std::array<Value, 1>{to}, after);
}

Event Queue::copy(std::span<std::byte> to, const Memory& from, After after) const {
  check_copyable(device(), from);
  check_copy(to, bytes_of(from));
  return impl_->copy(to.data(), from.data(), to.size(), std::array<Value, 1>{from}, after);
}

Event Queue::fill_bytes(const Memory& to, std::span<const std::byte> pattern, std::size_t count,
                        After after) const {
  check_writable("fill", to);
  if (!runtime::can_reach(device(), to)) fail_to_reach("fill", device(), to);
  if (pattern.empty()) fail(errc::invalid, "fill: the pattern is empty");
  if (count > to.size() / pattern.size())
    fail(errc::invalid, "fill: {} patterns of {} bytes run past the end of {} bytes", count,
         pattern.size(), to.size());
  if (count == 0) return impl_->mark(after);
  return impl_->submit(after, std::array<Value, 1>{to}, [&](backend::Queue& queue) {
    return queue.fill(to.data(), count * pattern.size(), pattern);
  });
}

Event Queue::submit(const Kernel& kernel, const NdRange& range, std::span<const Value> arguments,
                    After after) const {
  return with_launch(device(), kernel, range, arguments, [&](const backend::Launch* launch) {
    if (launch == nullptr) return impl_->mark(after);
    return impl_->submit(
        after, arguments, [&](backend::Queue& queue) { return queue.launch(*launch); },
        Access::impl(kernel));
  });
}

void Queue::prepare(const Kernel& kernel, const NdRange& range,
                    std::span<const Value> arguments) const {
  with_launch(device(), kernel, range, arguments, [](const backend::Launch*) {});
}

Event Queue::barrier(After after) const { return impl_->mark(after); }

void Queue::wait() const { impl_->finish(std::nullopt); }

bool Queue::wait_for(std::chrono::nanoseconds timeout) const {
  return impl_->finish(to_timeout(timeout));
}

} // namespace specfold
