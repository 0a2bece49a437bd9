// Mapping buffers and images into the host's memory.

#include "api/opencl/buffer.hpp"
#include "api/opencl/entry.hpp"
#include "api/opencl/image.hpp"
#include "api/opencl/transfer.hpp"

namespace specfold::icd {
namespace {

MapAccess access_of(const Buffer& buffer, cl_map_flags flags) {
  check_map_flags(flags);
  if ((flags & CL_MAP_READ) != 0) buffer.check_host_reads();
  if ((flags & ~cl_map_flags{CL_MAP_READ}) != 0) buffer.check_host_writes();
  if (flags == CL_MAP_WRITE_INVALIDATE_REGION) return MapAccess::overwrite;
  return flags == CL_MAP_READ ? MapAccess::read : MapAccess::read_write;
}

std::span<std::byte> host_bytes(const MappedRegion& region) {
  return {static_cast<std::byte*>(region.address),
          region.pixels ? region.pixels->bytes_with(region.pitches) : region.memory.size()};
}

bool maps_a_copy_to_host_ptr(const Buffer& buffer) {
  return buffer.host_ptr != nullptr && buffer.host_ptr != buffer.memory->data();
}

void* remember(Buffer& buffer, MappedRegion region) {
  const std::scoped_lock lock(buffer.mutex);
  return buffer.mapped.emplace_back(std::move(region)).address;
}

void* map_buffer(Queue& queue, Buffer& buffer, cl_bool blocking, cl_map_flags flags, size_t offset,
                 size_t size, cl_uint count, const cl_event* after, cl_event* event) {
  const MapAccess access = access_of(queue.context->own(buffer), flags);
  require(size != 0, CL_INVALID_VALUE, "the region is empty");
  const Command command(queue, CL_COMMAND_MAP_BUFFER, count, after, event);
  MappedRegion region{.memory = buffer.slice(offset, size),
                      .is_written = access != MapAccess::read};

  if (!maps_a_copy_to_host_ptr(buffer)) {
    region.mapping = queue.runtime.map(region.memory, access, command.after());
    region.address = region.mapping->bytes().data();
    command.issue(region.mapping->ready(), blocking);
  } else {
    region.address = buffer.host_ptr + offset;
    if (access == MapAccess::overwrite)
      command.issue_nothing(blocking);
    else
      command.issue(queue.runtime.copy(host_bytes(region), region.memory, command.after()),
                    blocking);
  }
  return remember(buffer, std::move(region));
}

void* map_pixels(Queue& queue, Buffer& object, cl_bool blocking, cl_map_flags flags,
                 const size_t* origin, const size_t* size, size_t* row_pitch, size_t* slice_pitch,
                 cl_uint count, const cl_event* after, cl_event* event) {
  const MapAccess access = access_of(queue.context->own(object), flags);
  const Image pixels = region_of(object, origin, size);
  const ImageLayout& layout = pixels.layout();
  not_null(row_pitch, "image_row_pitch");
  if (object.pitches.slice != 0) not_null(slice_pitch, "image_slice_pitch");
  const Command command(queue, CL_COMMAND_MAP_IMAGE, count, after, event);
  MappedRegion region{.memory = pixels.memory(), .is_written = access != MapAccess::read};

  Pitches pitches = object.pitches;
  if (!maps_a_copy_to_host_ptr(object)) {
    region.mapping = queue.runtime.map_image(pixels, access, command.after());
    region.address = region.mapping->bytes().data();
    if (object.host_ptr == nullptr)
      pitches = opencl_pitches(layout.type, region.mapping->pitches());
    command.issue(region.mapping->ready(), blocking);
  } else {
    region.pixels = pixels;
    region.pitches = runtime_pitches(layout.type, pitches);
    region.address = object.host_ptr + (origin[0] * size_of(layout.format)) +
                     (origin[1] * region.pitches.row) + (origin[2] * region.pitches.slice);
    if (access == MapAccess::overwrite)
      command.issue_nothing(blocking);
    else
      command.issue(
          queue.runtime.read_image(host_bytes(region), pixels, region.pitches, command.after()),
          blocking);
  }
  *row_pitch = pitches.row;
  if (slice_pitch != nullptr) *slice_pitch = pitches.slice;
  return remember(object, std::move(region));
}

MappedRegion take_region(Buffer& buffer, void* address) {
  const std::scoped_lock lock(buffer.mutex);
  const auto found = std::ranges::find(buffer.mapped, address, &MappedRegion::address);
  require(found != buffer.mapped.end(), CL_INVALID_VALUE, "the object is not mapped at {}",
          address);
  MappedRegion region = std::move(*found);
  buffer.mapped.erase(found);
  return region;
}

void unmap_buffer(Queue& queue, Buffer& buffer, void* address, cl_uint count, const cl_event* after,
                  cl_event* event) {
  const Command command(queue, CL_COMMAND_UNMAP_MEM_OBJECT, count, after, event);
  const MappedRegion region = take_region(queue.context->own(buffer), address);
  if (region.mapping)
    command.issue(queue.runtime.unmap(*region.mapping, command.after()));
  else if (region.is_written && region.pixels)
    command.issue(queue.runtime.write_image(*region.pixels, host_bytes(region), region.pitches,
                                            command.after()));
  else if (region.is_written)
    command.issue(queue.runtime.copy(region.memory, host_bytes(region), command.after()));
  else
    command.issue_nothing();
}

} // namespace

void check_map_flags(cl_map_flags flags) {
  require(flags == CL_MAP_WRITE_INVALIDATE_REGION ||
              (flags & ~cl_map_flags{CL_MAP_READ | CL_MAP_WRITE}) == 0,
          CL_INVALID_VALUE, "{:#x} are not flags of a mapping", flags);
}

void serve_mappings(cl_icd_dispatch& table) {
  SERVE(clEnqueueMapBuffer, map_buffer);
  SERVE(clEnqueueMapImage, map_pixels);
  SERVE(clEnqueueUnmapMemObject, unmap_buffer);
}

} // namespace specfold::icd
