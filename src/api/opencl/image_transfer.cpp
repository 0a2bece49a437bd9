// Reads, writes, copies and fills of images.

#include "api/opencl/command.hpp"
#include "api/opencl/entry.hpp"
#include "api/opencl/image.hpp"

#include <cstring>

namespace specfold::icd {
namespace {

/// A region of an image, and the host's copy of it.
struct HostRegion {
  HostRegion(Image region, Pitches given, const void* host)
      : image(std::move(region)), pitches(runtime_pitches(image.layout().type, given)),
        bytes(static_cast<std::byte*>(const_cast<void*>(not_null(host, "ptr"))),
              image.bytes_with(pitches)) {
    require(bytes.size() <= PTRDIFF_MAX, CL_INVALID_VALUE, "the pitches are too large");
  }

  /// OpenCL lets an image be read into its own host pointer, or written from it.
  bool is_in_place() const {
    return bytes.data() == image.memory().data() && bytes.size() == image.memory().size();
  }

  Image image;
  Pitches pitches;
  std::span<std::byte> bytes;
};

void read_pixels(Queue& queue, Buffer& object, cl_bool blocking, const size_t* origin,
                 const size_t* region, size_t row_pitch, size_t slice_pitch, void* host,
                 cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(object).check_host_reads();
  const HostRegion to(region_of(object, origin, region), {row_pitch, slice_pitch}, host);
  const Command command(queue, CL_COMMAND_READ_IMAGE, count, after, event);
  if (to.is_in_place()) return command.issue_nothing(blocking);
  command.clear_the_way(blocking);
  command.issue(queue.runtime.read_image(to.bytes, to.image, to.pitches, command.after()),
                blocking);
}

void write_pixels(Queue& queue, Buffer& object, cl_bool blocking, const size_t* origin,
                  const size_t* region, size_t row_pitch, size_t slice_pitch, const void* host,
                  cl_uint count, const cl_event* after, cl_event* event) {
  queue.context->own(object).check_host_writes();
  const HostRegion from(region_of(object, origin, region), {row_pitch, slice_pitch}, host);
  const Command command(queue, CL_COMMAND_WRITE_IMAGE, count, after, event);
  if (from.is_in_place()) return command.issue_nothing(blocking);
  command.clear_the_way(blocking);
  command.issue(queue.runtime.write_image(from.image, from.bytes, from.pitches, command.after()),
                blocking);
}

void move_pixels(Queue& queue, const Command& command, const Image& to, const Image& from) {
  require(to.layout().format == from.layout().format, CL_IMAGE_FORMAT_MISMATCH,
          "the two images differ in their formats");
  // The sizes are the same, which leaves one thing to be wrong.
  command.issue(with_code(errc::invalid, CL_MEM_COPY_OVERLAP,
                          [&] { return queue.runtime.copy_image(to, from, command.after()); }));
}

/// The pixels of `like`, as they lie without gaps in a buffer.
Image packed_in(const Buffer& buffer, std::size_t offset, const Image& like) {
  return {buffer.slice(offset, like.bytes_with({})), like.layout()};
}

void copy_pixels(Queue& queue, Buffer& from, Buffer& to, const size_t* from_origin,
                 const size_t* to_origin, const size_t* region, cl_uint count,
                 const cl_event* after, cl_event* event) {
  move_pixels(queue, {queue, CL_COMMAND_COPY_IMAGE, count, after, event},
              region_of(queue.context->own(to), to_origin, region),
              region_of(queue.context->own(from), from_origin, region));
}

void copy_pixels_to_buffer(Queue& queue, Buffer& object, Buffer& buffer, const size_t* origin,
                           const size_t* region, size_t offset, cl_uint count,
                           const cl_event* after, cl_event* event) {
  const Image from = region_of(queue.context->own(object), origin, region);
  move_pixels(queue, {queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, count, after, event},
              packed_in(queue.context->own(buffer), offset, from), from);
}

void copy_buffer_to_pixels(Queue& queue, Buffer& buffer, Buffer& object, size_t offset,
                           const size_t* origin, const size_t* region, cl_uint count,
                           const cl_event* after, cl_event* event) {
  const Image to = region_of(queue.context->own(object), origin, region);
  move_pixels(queue, {queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, count, after, event}, to,
              packed_in(queue.context->own(buffer), offset, to));
}

template <class Number> Color read_color(const void* given, std::size_t count) {
  std::array<Number, 4> numbers{};
  std::memcpy(numbers.data(), given, count * sizeof(Number));
  Color color{};
  std::ranges::copy(numbers, color.begin());
  return color;
}

Color color_from(const void* given, ImageFormat format) {
  if (format.type >= ChannelType::int8 && format.type <= ChannelType::int32)
    return read_color<cl_int>(given, 4);
  if (format.type >= ChannelType::uint8 && format.type <= ChannelType::uint32)
    return read_color<cl_uint>(given, 4);
  return read_color<cl_float>(given, format.order == ChannelOrder::depth ? 1 : 4);
}

void fill_pixels(Queue& queue, Buffer& object, const void* color, const size_t* origin,
                 const size_t* region, cl_uint count, const cl_event* after, cl_event* event) {
  const Image to = region_of(queue.context->own(object), origin, region);
  const Command command(queue, CL_COMMAND_FILL_IMAGE, count, after, event);
  command.issue(queue.runtime.fill_image(
      to, color_from(not_null(color, "fill_color"), to.layout().format), command.after()));
}

} // namespace

void serve_image_transfers(cl_icd_dispatch& table) {
  SERVE(clEnqueueReadImage, read_pixels);
  SERVE(clEnqueueWriteImage, write_pixels);
  SERVE(clEnqueueCopyImage, copy_pixels);
  SERVE(clEnqueueCopyImageToBuffer, copy_pixels_to_buffer);
  SERVE(clEnqueueCopyBufferToImage, copy_buffer_to_pixels);
  SERVE(clEnqueueFillImage, fill_pixels);
}

} // namespace specfold::icd
