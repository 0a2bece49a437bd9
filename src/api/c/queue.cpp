// Queues, their commands and their events.

#include "api/c/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::capi;

namespace {

QueueOptions to_queue_options(unsigned flags, std::optional<std::uintptr_t> stream = {}) {
  if ((flags & ~unsigned{SPECFOLD_QUEUE_PROFILING}) != 0)
    fail(errc::invalid, "unknown queue flags {:#x}", flags);
  return {.profiling = flags != 0, .cuda_stream = stream};
}

NdRange to_nd_range(const specfold_range& range) {
  if (range.dimensions < 1 || range.dimensions > 3)
    fail(errc::nd_range, "a range has 1 to 3 dimensions, not {}", range.dimensions);
  const auto used = [&](const size_t* entries) { return std::span(entries, range.dimensions); };
  const bool has_local = std::ranges::any_of(used(range.local), std::identity());
  return {Range(used(range.global)), has_local ? Range(used(range.local)) : Range(),
          Range(used(range.offset))};
}

/// The handle is allocated first, so that no call fails once its command is queued.
template <class Command>
specfold_status enqueue(specfold_queue* queue, specfold_event** out_event, const Command& command) {
  if (out_event != nullptr) return give(out_event, [&] { return command(need(queue, "queue")); });
  return guarded([&] { command(need(queue, "queue")); });
}

} // namespace

specfold_status specfold_queue_create(const specfold_device* device, unsigned flags,
                                      specfold_queue** out_queue) {
  return give(out_queue, [&] { return Queue(need(device, "device"), to_queue_options(flags)); });
}

specfold_status specfold_queue_wrap_cuda_stream(const specfold_device* device, void* stream,
                                                unsigned flags, specfold_queue** out_queue) {
  return give(out_queue, [&] {
    return Queue(need(device, "device"),
                 to_queue_options(flags, reinterpret_cast<std::uintptr_t>(stream)));
  });
}

specfold_status specfold_queue_wait(specfold_queue* queue) {
  return guarded([&] { need(queue, "queue").wait(); });
}

void specfold_queue_release(specfold_queue* queue) { delete queue; }

specfold_status specfold_queue_launch(specfold_queue* queue, const specfold_kernel* kernel,
                                      const specfold_range* range, const specfold_value* arguments,
                                      size_t count, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    std::vector<Value> values;
    values.reserve(count);
    for (const specfold_value& argument : need_array(arguments, count, "arguments")) {
      try {
        values.push_back(to_value(argument));
      } catch (const Error& error) {
        fail(errc::kernel_argument, "argument {}: {}", values.size(), error.what());
      }
    }
    return target.submit(need(kernel, "kernel"), to_nd_range(need(range, "range")), values);
  });
}

specfold_status specfold_queue_fill(specfold_queue* queue, specfold_memory* to, const void* pattern,
                                    size_t pattern_bytes, size_t count,
                                    specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    return target.fill_bytes(need(to, "to"), need_bytes(pattern, pattern_bytes, "pattern"), count);
  });
}

specfold_status specfold_queue_fill8(specfold_queue* queue, specfold_memory* to, uint8_t value,
                                     size_t count, specfold_event** out_event) {
  return specfold_queue_fill(queue, to, &value, sizeof value, count, out_event);
}

specfold_status specfold_queue_fill16(specfold_queue* queue, specfold_memory* to, uint16_t value,
                                      size_t count, specfold_event** out_event) {
  return specfold_queue_fill(queue, to, &value, sizeof value, count, out_event);
}

specfold_status specfold_queue_fill32(specfold_queue* queue, specfold_memory* to, uint32_t value,
                                      size_t count, specfold_event** out_event) {
  return specfold_queue_fill(queue, to, &value, sizeof value, count, out_event);
}

specfold_status specfold_queue_fill64(specfold_queue* queue, specfold_memory* to, uint64_t value,
                                      size_t count, specfold_event** out_event) {
  return specfold_queue_fill(queue, to, &value, sizeof value, count, out_event);
}

specfold_status specfold_queue_fill128(specfold_queue* queue, specfold_memory* to,
                                       const uint64_t value[2], size_t count,
                                       specfold_event** out_event) {
  return specfold_queue_fill(queue, to, value, 2 * sizeof *value, count, out_event);
}

specfold_status specfold_queue_copy(specfold_queue* queue, specfold_memory* to,
                                    const specfold_memory* from, size_t bytes,
                                    specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    return target.copy(need(to, "to").slice(0, bytes), need(from, "from").slice(0, bytes));
  });
}

specfold_status specfold_queue_write(specfold_queue* queue, specfold_memory* to, const void* from,
                                     size_t bytes, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    return target.copy(need(to, "to").slice(0, bytes), need_bytes(from, bytes, "from"));
  });
}

specfold_status specfold_queue_read(specfold_queue* queue, void* to, const specfold_memory* from,
                                    size_t bytes, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    return target.copy(need_bytes(to, bytes, "to"), need(from, "from").slice(0, bytes));
  });
}

specfold_status specfold_queue_barrier(specfold_queue* queue, specfold_event* const* after,
                                       size_t count, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const Queue& target) {
    std::vector<Event> events;
    for (const specfold_event* event : need_array(after, count, "after"))
      events.push_back(need(event, "after[i]"));
    return target.barrier(events);
  });
}

specfold_status specfold_event_wait(const specfold_event* event) {
  return guarded([&] { need(event, "event").wait(); });
}

specfold_status specfold_event_wait_for(const specfold_event* event, uint64_t nanoseconds,
                                        bool* out_complete) {
  return guarded([&] {
    const std::chrono::nanoseconds timeout(std::min<uint64_t>(nanoseconds, INT64_MAX));
    bool& complete = need(out_complete, "out_complete");
    complete = need(event, "event").wait_for(timeout);
  });
}

specfold_status specfold_event_get_times(const specfold_event* event,
                                         specfold_event_times* out_times) {
  return guarded([&] {
    const EventTimes times = need(event, "event").times();
    need(out_times, "out_times") = {times.submitted, times.started, times.ended};
  });
}

void specfold_event_release(specfold_event* event) { delete event; }
