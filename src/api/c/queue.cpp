// Queues and their commands.

#include "api/c/boundary.hpp"

#include <algorithm>

using namespace specfold;
using namespace specfold::capi;

namespace {

QueueOptions to_queue_options(unsigned flags, std::optional<std::uintptr_t> stream = {}) {
  if ((flags & ~unsigned{SPECFOLD_QUEUE_PROFILING | SPECFOLD_QUEUE_OUT_OF_ORDER}) != 0)
    fail(errc::invalid, "unknown queue flags {:#x}", flags);
  return {.profiling = (flags & SPECFOLD_QUEUE_PROFILING) != 0,
          .cuda_stream = stream,
          .out_of_order = (flags & SPECFOLD_QUEUE_OUT_OF_ORDER) != 0};
}

NdRange to_nd_range(const specfold_range& range) {
  if (range.dimensions < 1 || range.dimensions > 3)
    fail(errc::nd_range, "a range has 1 to 3 dimensions, not {}", range.dimensions);
  const auto used = [&](const size_t* entries) { return std::span(entries, range.dimensions); };
  const bool has_local = std::ranges::any_of(used(range.local), std::identity());
  return {Range(used(range.global)), has_local ? Range(used(range.local)) : Range(),
          Range(used(range.offset))};
}

/// The queue handle's own events, and these.
std::vector<Event> all_after(const specfold_queue& queue, specfold_event* const* after,
                             size_t count) {
  std::vector<Event> events = queue.after;
  for (const specfold_event* event : need_array(after, count, "after"))
    events.push_back(need(event, "after[i]"));
  return events;
}

Box to_box(const specfold_box& box) {
  return {box.width,
          box.height,
          box.depth,
          {box.to.row_pitch, box.to.slice_pitch},
          {box.from.row_pitch, box.from.slice_pitch}};
}

Memory from_side(const Memory& memory, const specfold_box_side& side) {
  return memory.slice(side.offset, memory.size() - std::min(side.offset, memory.size()));
}

template <class Byte>
std::span<Byte> from_side(std::span<Byte> bytes, const specfold_box_side& side) {
  if (side.offset > bytes.size())
    fail(errc::invalid, "the offset {} is past the end of {} bytes", side.offset, bytes.size());
  return bytes.subspan(side.offset);
}

Event copy_box(const specfold_queue& queue, const auto& to, const auto& from,
               const specfold_box* box) {
  const specfold_box& given = need(box, "box");
  return queue.copy_box(from_side(to, given.to), from_side(from, given.from), to_box(given),
                        queue.after);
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

specfold_status specfold_queue_after(const specfold_queue* queue, specfold_event* const* after,
                                     size_t count, specfold_queue** out_queue) {
  return give(out_queue, [&] {
    const specfold_queue& target = need(queue, "queue");
    return specfold_queue{target, all_after(target, after, count)};
  });
}

specfold_status specfold_queue_wait(specfold_queue* queue) {
  return guarded([&] { need(queue, "queue").wait(); });
}

void specfold_queue_release(specfold_queue* queue) { delete queue; }

specfold_status specfold_queue_launch(specfold_queue* queue, const specfold_kernel* kernel,
                                      const specfold_range* range, const specfold_value* arguments,
                                      size_t count, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    std::vector<Value> values;
    values.reserve(count);
    for (const specfold_value& argument : need_array(arguments, count, "arguments")) {
      try {
        values.push_back(to_value(argument));
      } catch (const Error& error) {
        fail(errc::kernel_argument, "argument {}: {}", values.size(), error.what());
      }
    }
    return target.submit(need(kernel, "kernel"), to_nd_range(need(range, "range")), values,
                         target.after);
  });
}

specfold_status specfold_queue_fill(specfold_queue* queue, specfold_memory* to, const void* pattern,
                                    size_t pattern_bytes, size_t count,
                                    specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.fill_bytes(need(to, "to"), need_bytes(pattern, pattern_bytes, "pattern"), count,
                             target.after);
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
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.copy(need(to, "to").slice(0, bytes), need(from, "from").slice(0, bytes),
                       target.after);
  });
}

specfold_status specfold_queue_write(specfold_queue* queue, specfold_memory* to, const void* from,
                                     size_t bytes, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.copy(need(to, "to").slice(0, bytes), need_bytes(from, bytes, "from"),
                       target.after);
  });
}

specfold_status specfold_queue_read(specfold_queue* queue, void* to, const specfold_memory* from,
                                    size_t bytes, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.copy(need_bytes(to, bytes, "to"), need(from, "from").slice(0, bytes),
                       target.after);
  });
}

specfold_status specfold_queue_copy_box(specfold_queue* queue, specfold_memory* to,
                                        const specfold_memory* from, const specfold_box* box,
                                        specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return copy_box(target, need(to, "to"), need(from, "from"), box);
  });
}

specfold_status specfold_queue_write_box(specfold_queue* queue, specfold_memory* to,
                                         const void* from, size_t from_bytes,
                                         const specfold_box* box, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return copy_box(target, need(to, "to"), need_bytes(from, from_bytes, "from"), box);
  });
}

specfold_status specfold_queue_read_box(specfold_queue* queue, void* to, size_t to_bytes,
                                        const specfold_memory* from, const specfold_box* box,
                                        specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return copy_box(target, need_bytes(to, to_bytes, "to"), need(from, "from"), box);
  });
}

specfold_status specfold_queue_map(specfold_queue* queue, specfold_memory* memory,
                                   specfold_map_access access, specfold_mapping** out_mapping,
                                   specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    specfold_mapping*& mapping = need(out_mapping, "out_mapping") = nullptr;
    mapping = new specfold_mapping{
        target.map(need(memory, "memory"), to_map_access(access), target.after)};
    return mapping->ready();
  });
}

void* specfold_mapping_data(const specfold_mapping* mapping) {
  return mapping != nullptr ? mapping->bytes().data() : nullptr;
}

specfold_status specfold_queue_unmap(specfold_queue* queue, const specfold_mapping* mapping,
                                     specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.unmap(need(mapping, "mapping"), target.after);
  });
}

void specfold_mapping_release(specfold_mapping* mapping) { delete mapping; }

specfold_status specfold_queue_host_task(specfold_queue* queue, int (*task)(void* data), void* data,
                                         specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    if (task == nullptr) fail(errc::invalid, "task is NULL");
    const auto run = [=] {
      if (const int result = task(data)) fail(errc::runtime, "a host task returned {}", result);
    };
    return target.host_task(run, target.after);
  });
}

specfold_status specfold_queue_marker(specfold_queue* queue, specfold_event* const* after,
                                      size_t count, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.marker(all_after(target, after, count));
  });
}

specfold_status specfold_queue_barrier(specfold_queue* queue, specfold_event* const* after,
                                       size_t count, specfold_event** out_event) {
  return enqueue(queue, out_event, [&](const specfold_queue& target) {
    return target.barrier(all_after(target, after, count));
  });
}
