#include "backends/opencl/queue.hpp"

#include "backends/opencl/event.hpp"
#include "backends/opencl/executable.hpp"
#include "backends/opencl/progress.hpp"

#include <bit>
#include <utility>

namespace specfold::backend::opencl {
namespace {

/// Some drivers count the bytes of a command in 32 bits.
constexpr std::size_t max_transfer_bytes = std::size_t{1} << 30;
constexpr std::size_t max_native_pattern = 128;
constexpr std::size_t seed_bytes = std::size_t{64} << 10;

class OpenclQueue final : public Queue {
public:
  OpenclQueue(const Context& context, bool profiling) : context_(context) {
    const std::array<cl_queue_properties, 3> properties{
        CL_QUEUE_PROPERTIES, profiling ? CL_QUEUE_PROFILING_ENABLE : 0U, 0};
    handle_.reset(create("create a queue", cl().CreateCommandQueueWithProperties,
                         context.handle.get(), context.device, properties.data()));
  }

  EventPtr launch(const Launch& launch) override {
    const auto& executable = static_cast<const OpenclExecutable&>(*launch.executable);
    return submit(
        [&](OpenclEvent& event) { event.append(executable.enqueue(handle_.get(), launch)); });
  }

  EventPtr fill(const Fill& fill) override {
    const bool native = std::has_single_bit(fill.pattern.size()) &&
                        fill.pattern.size() <= max_native_pattern &&
                        reinterpret_cast<std::uintptr_t>(fill.to) % fill.pattern.size() == 0;
    return submit([&](OpenclEvent& event) {
      if (native)
        fill_natively(event, fill.to, fill.bytes, fill.pattern);
      else
        fill_by_doubling(event, fill.to, fill.bytes, fill.pattern);
    });
  }

  /// OpenCL has rectangular copies only for buffers, which have no addresses.
  EventPtr copy(const Copy& rows) override {
    return submit([&](OpenclEvent& event) {
      for (std::size_t row = 0; row < rows.rows(); ++row)
        copy(event, rows.row_to(row), rows.row_from(row), rows.box.width);
    });
  }

  EventPtr mark() override {
    return submit([&](OpenclEvent& event) {
      cl_event part = nullptr;
      check(cl().EnqueueMarkerWithWaitList(handle_.get(), 0, nullptr, &part), "mark the queue");
      event.append(part);
    });
  }

  bool can_follow(const Event& event) override {
    const auto* own = dynamic_cast<const OpenclEvent*>(&event);
    return own != nullptr && own->context == context_.handle.get();
  }

  void follow(const EventPtr& event) override {
    cl_event until = static_cast<const OpenclEvent&>(*event).last();
    check(cl().EnqueueBarrierWithWaitList(handle_.get(), 1, &until, nullptr), "wait for an event");
  }

  std::uintptr_t native_handle() const override {
    return reinterpret_cast<std::uintptr_t>(handle_.get());
  }

private:
  template <class Enqueue> EventPtr submit(const Enqueue& enqueue) {
    auto event = std::make_shared<OpenclEvent>(context_.handle.get());
    try {
      enqueue(*event);
      check(cl().Flush(handle_.get()), "start a command");
    } catch (...) {
      // Nobody will keep alive the memory that the parts so far use.
      if (event->last() != nullptr) cl().Finish(handle_.get());
      throw;
    }
    progress_->submitted(event);
    return event;
  }

  void copy(OpenclEvent& event, std::byte* to, const std::byte* from, std::size_t bytes) {
    for (std::size_t at = 0; at < bytes; at += max_transfer_bytes) {
      cl_event part = nullptr;
      check(context_.heap->copy(handle_.get(), to + at, from + at,
                                std::min(bytes - at, max_transfer_bytes), &part),
            "copy");
      event.append(part);
    }
  }

  void fill_natively(OpenclEvent& event, std::byte* to, std::size_t bytes,
                     std::span<const std::byte> pattern) {
    for (std::size_t at = 0; at < bytes; at += max_transfer_bytes) {
      cl_event part = nullptr;
      check(context_.heap->fill(handle_.get(), to + at, std::min(bytes - at, max_transfer_bytes),
                                pattern, &part),
            "fill");
      event.append(part);
    }
  }

  /// Sends some whole patterns from the host, and then copies what is filled onto what is not.
  void fill_by_doubling(OpenclEvent& event, std::byte* to, std::size_t bytes,
                        std::span<const std::byte> pattern) {
    Bytes& seed = event.staging;
    while (seed.size() < std::min(bytes, seed_bytes))
      seed.insert(seed.end(), pattern.begin(), pattern.end());
    copy(event, to, seed.data(), seed.size());
    for (std::size_t done = seed.size(); done < bytes; done *= 2)
      copy(event, to + done, to, std::min(done, bytes - done));
  }

  const Context& context_;
  Owned<cl_command_queue> handle_;
  const std::shared_ptr<Progress> progress_ = Progress::create();
};

} // namespace

std::unique_ptr<Queue> make_queue(const Context& context, bool profiling) {
  return std::make_unique<OpenclQueue>(context, profiling);
}

} // namespace specfold::backend::opencl
