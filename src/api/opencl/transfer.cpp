// Reads, writes, copies and fills of buffers. A plain one is a box of one row.

#include "api/opencl/transfer.hpp"

#include "api/opencl/buffer.hpp"
#include "api/opencl/entry.hpp"

#include <bit>

namespace specfold::icd {
namespace {

/// `count * pitch + rest`, which must not overflow.
std::size_t advance_by(std::size_t count, std::size_t pitch, std::size_t rest) {
  std::size_t bytes = 0;
  require(!__builtin_mul_overflow(count, pitch, &bytes) &&
              !__builtin_add_overflow(bytes, rest, &bytes),
          CL_INVALID_VALUE, "the region is too large");
  return bytes;
}

/// Where a box lies on one side of a copy.
struct Side {
  Side(std::size_t offset, std::size_t bytes) : offset(offset), bytes(bytes) {}

  Side(const size_t* origin, const size_t* region, size_t row_pitch, size_t slice_pitch) {
    not_null(origin, "origin");
    require(std::count(region, not_null(region, "region") + 3, 0) == 0, CL_INVALID_VALUE,
            "the region is empty");
    pitches.row = row_pitch != 0 ? row_pitch : region[0];
    const std::size_t least_slice = advance_by(region[1], pitches.row, 0);
    pitches.slice = slice_pitch != 0 ? slice_pitch : least_slice;
    require(pitches.row >= region[0] && pitches.slice >= least_slice &&
                pitches.slice % pitches.row == 0,
            CL_INVALID_VALUE, "the pitches {} and {} do not suit {} rows of {} bytes", row_pitch,
            slice_pitch, region[1], region[0]);
    offset = distance(origin[0], origin[1], origin[2]);
    bytes = distance(region[0], region[1] - 1, region[2] - 1);
  }

  std::size_t distance(std::size_t x, std::size_t y, std::size_t z) const {
    return advance_by(z, pitches.slice, advance_by(y, pitches.row, x));
  }

  Memory in(const Buffer& buffer) const { return buffer.slice(offset, bytes); }
  std::span<std::byte> in(void* host) const {
    return {static_cast<std::byte*>(not_null(host, "ptr")) + offset, bytes};
  }
  std::span<const std::byte> in(const void* host) const { return in(const_cast<void*>(host)); }

  Pitches pitches{};
  std::size_t offset = 0;
  std::size_t bytes = 0; ///< From the box's first to its last.
};

Box box_of(const size_t* region, const Side& to, const Side& from) {
  return {region[0], region[1], region[2], to.pitches, from.pitches};
}

/// OpenCL lets a buffer be read into its own host pointer, or written from it.
void move_with_host(Queue& queue, const Command& command, cl_bool blocking, const auto& to,
                    const auto& from, const Box& box) {
  if (static_cast<const void*>(to.data()) == from.data() && box.to.row == box.from.row &&
      box.to.slice == box.from.slice)
    return command.issue_nothing(blocking);
  command.clear_the_way(blocking);
  command.issue(queue.runtime.copy_box(to, from, box, command.after()), blocking);
}

void move_between_buffers(Queue& queue, const Command& command, const Memory& to,
                          const Memory& from, const Box& box) {
  // The bounds and pitches have been checked, which leaves one thing to be wrong.
  command.issue(with_code(errc::invalid, CL_MEM_COPY_OVERLAP,
                          [&] { return queue.runtime.copy_box(to, from, box, command.after()); }));
}

void read_buffer(Queue& queue, Buffer& buffer, cl_bool blocking, size_t offset, size_t size,
                 void* host, cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(buffer).check_host_reads();
  move_with_host(queue, {queue, CL_COMMAND_READ_BUFFER, count, after, event}, blocking,
                 Side(0, size).in(host), buffer.slice(offset, size), {size});
}

void write_buffer(Queue& queue, Buffer& buffer, cl_bool blocking, size_t offset, size_t size,
                  const void* host, cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(buffer).check_host_writes();
  move_with_host(queue, {queue, CL_COMMAND_WRITE_BUFFER, count, after, event}, blocking,
                 buffer.slice(offset, size), Side(0, size).in(host), {size});
}

void copy_buffer(Queue& queue, Buffer& from, Buffer& to, size_t from_offset, size_t to_offset,
                 size_t size, cl_uint count, const cl_event* after, cl_event* event) {
  move_between_buffers(queue, {queue, CL_COMMAND_COPY_BUFFER, count, after, event},
                       queue.context->own(to).slice(to_offset, size),
                       queue.context->own(from).slice(from_offset, size), {size});
}

void read_rectangle(Queue& queue, Buffer& buffer, cl_bool blocking, const size_t* buffer_origin,
                    const size_t* host_origin, const size_t* region, size_t buffer_row,
                    size_t buffer_slice, size_t host_row, size_t host_slice, void* host,
                    cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(buffer).check_host_reads();
  const Side to(host_origin, region, host_row, host_slice);
  const Side from(buffer_origin, region, buffer_row, buffer_slice);
  move_with_host(queue, {queue, CL_COMMAND_READ_BUFFER_RECT, count, after, event}, blocking,
                 to.in(host), from.in(buffer), box_of(region, to, from));
}

void write_rectangle(Queue& queue, Buffer& buffer, cl_bool blocking, const size_t* buffer_origin,
                     const size_t* host_origin, const size_t* region, size_t buffer_row,
                     size_t buffer_slice, size_t host_row, size_t host_slice, const void* host,
                     cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(buffer).check_host_writes();
  const Side to(buffer_origin, region, buffer_row, buffer_slice);
  const Side from(host_origin, region, host_row, host_slice);
  move_with_host(queue, {queue, CL_COMMAND_WRITE_BUFFER_RECT, count, after, event}, blocking,
                 to.in(buffer), from.in(host), box_of(region, to, from));
}

void copy_rectangle(Queue& queue, Buffer& source, Buffer& target, const size_t* source_origin,
                    const size_t* target_origin, const size_t* region, size_t source_row,
                    size_t source_slice, size_t target_row, size_t target_slice, cl_uint count,
                    const cl_event* after, cl_event* event) {
  const Side to(target_origin, region, target_row, target_slice);
  const Side from(source_origin, region, source_row, source_slice);
  require(&source != &target || to.pitches.row == from.pitches.row ||
              to.pitches.slice == from.pitches.slice,
          CL_INVALID_VALUE, "within one buffer, the two sides must have the same pitches");
  move_between_buffers(queue, {queue, CL_COMMAND_COPY_BUFFER_RECT, count, after, event},
                       to.in(queue.context->own(target)), from.in(queue.context->own(source)),
                       box_of(region, to, from));
}

void fill_buffer(Queue& queue, Buffer& buffer, const void* pattern, size_t pattern_size,
                 size_t offset, size_t size, cl_uint count, const cl_event* after,
                 cl_event* event) {
  const Command command(queue, CL_COMMAND_FILL_BUFFER, count, after, event);
  command.issue(fill(queue, queue.context->own(buffer).slice(offset, size), offset, pattern,
                     pattern_size, command.after()));
}

/// A buffer that several devices use moves by itself.
void migrate_buffers(Queue& queue, cl_uint buffer_count, const cl_mem* buffers,
                     cl_mem_migration_flags flags, cl_uint count, const cl_event* after,
                     cl_event* event) {
  for (cl_mem buffer : required_list(buffers, buffer_count, "mem_objects"))
    queue.context->own(Buffer::from(buffer));
  check_migration_flags(flags);
  Command(queue, CL_COMMAND_MIGRATE_MEM_OBJECTS, count, after, event).issue_nothing();
}

} // namespace

specfold::Event fill(Queue& queue, const Memory& to, std::uintptr_t start, const void* pattern,
                     std::size_t pattern_size, After after) {
  require(std::has_single_bit(pattern_size) && pattern_size <= sizeof(cl_long16), CL_INVALID_VALUE,
          "a pattern has a power of two of bytes, up to 128, not {}", pattern_size);
  require(start % pattern_size == 0 && to.size() % pattern_size == 0, CL_INVALID_VALUE,
          "the start and the size must be multiples of the pattern's {} bytes", pattern_size);
  const std::span bytes(static_cast<const std::byte*>(not_null(pattern, "pattern")), pattern_size);
  return queue.runtime.fill_bytes(to, bytes, to.size() / pattern_size, after);
}

void check_migration_flags(cl_mem_migration_flags flags) {
  constexpr cl_mem_migration_flags known =
      CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
  require((flags & ~known) == 0, CL_INVALID_VALUE, "{:#x} are not flags of a migration", flags);
}

void serve_transfers(cl_icd_dispatch& table) {
  SERVE(clEnqueueReadBuffer, read_buffer);
  SERVE(clEnqueueWriteBuffer, write_buffer);
  SERVE(clEnqueueCopyBuffer, copy_buffer);
  SERVE(clEnqueueReadBufferRect, read_rectangle);
  SERVE(clEnqueueWriteBufferRect, write_rectangle);
  SERVE(clEnqueueCopyBufferRect, copy_rectangle);
  SERVE(clEnqueueFillBuffer, fill_buffer);
  SERVE(clEnqueueMigrateMemObjects, migrate_buffers);
}

} // namespace specfold::icd
