#include "api/opencl/buffer.hpp"

#include "api/opencl/entry.hpp"
#include "api/opencl/image.hpp"

#include <bit>
#include <cstring>

namespace specfold::icd {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
constexpr cl_mem_flags host_access =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags placement =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

void check_buffer_flags(cl_mem_flags flags, cl_mem_flags allowed) {
  require((flags & ~allowed) == 0, CL_INVALID_VALUE, "the flags {:#x} do not apply",
          flags & ~allowed);
  require(std::popcount(flags & kernel_access) <= 1 && std::popcount(flags & host_access) <= 1 &&
              ((flags & CL_MEM_USE_HOST_PTR) == 0 || (flags & placement) == CL_MEM_USE_HOST_PTR),
          CL_INVALID_VALUE, "the flags {:#x} contradict each other", flags);
}

/// A GPU works on a copy of the host's bytes, which mapping keeps in step.
Memory place_buffer(const Buffer& buffer, std::size_t size, void* host_ptr) {
  const Device& home = buffer.context->home();
  const std::span given(static_cast<const std::byte*>(host_ptr), host_ptr != nullptr ? size : 0);
  if (buffer.host_ptr != nullptr) {
    const ForeignMemory foreign{
        .data = host_ptr, .size = size, .owner = buffer.farewells, .allocation = given};
    if (home.is_host()) return Memory::use_host(home.runtime, foreign);
    if (find_svm(host_ptr)) return Memory::wrap(home.runtime, foreign);
  }
  Memory memory(home.runtime, size, buffer.context->buffer_kind());
  if (given.empty()) return memory;
  if (home.is_host())
    std::memcpy(memory.data(), given.data(), size);
  else
    specfold::Queue(home.runtime).copy(memory, given).wait();
  return memory;
}

cl_mem create_buffer_with_properties(Context& context, const cl_mem_properties* list,
                                     cl_mem_flags flags, size_t size, void* host_ptr) {
  Properties<cl_mem_properties> properties(list, {}, CL_INVALID_PROPERTY);
  check_memory_flags(flags);
  require(size != 0 && size <= context.max_allocation(), CL_INVALID_BUFFER_SIZE,
          "a buffer has from 1 to {} bytes, not {}", context.max_allocation(), size);
  check_host_ptr(flags, host_ptr);
  if (const std::optional<Memory> allocation = find_svm(host_ptr))
    require(size <= rest_of(*allocation, host_ptr).size(), CL_INVALID_BUFFER_SIZE,
            "{} bytes from `host_ptr` reach past its shared virtual memory", size);
  return make<Buffer>(context, flags, size, host_ptr, std::move(properties))->publish();
}

cl_mem create_buffer(Context& context, cl_mem_flags flags, size_t size, void* host_ptr) {
  return create_buffer_with_properties(context, nullptr, flags, size, host_ptr);
}

cl_mem create_sub_buffer(Buffer& parent, cl_mem_flags own_flags, cl_buffer_create_type type,
                         const void* info) {
  require(!parent.parent, CL_INVALID_MEM_OBJECT, "a sub-buffer cannot have sub-buffers");
  const cl_mem_flags flags = inherit_flags(own_flags, parent.flags);
  require(type == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "the type {:#x} is unknown",
          type);
  const auto& region = *static_cast<const cl_buffer_region*>(not_null(info, "buffer_create_info"));
  require(region.size != 0, CL_INVALID_BUFFER_SIZE, "the region is empty");
  const Ref<Buffer> buffer = make<Buffer>(parent, flags, region);
  require(region.origin % Device::base_alignment == 0, CL_MISALIGNED_SUB_BUFFER_OFFSET,
          "the origin {} is not a multiple of {}", region.origin, Device::base_alignment);
  return buffer->publish();
}

cl_uint map_count(Buffer& buffer) {
  const std::scoped_lock lock(buffer.mutex);
  return buffer.mapped.size();
}

/// An image's takes in the gap after its last row.
std::size_t reported_size(const Buffer& object) {
  if (!object.image) return object.size();
  const ImageLayout& layout = object.image->layout();
  const auto [row, slice] = runtime_pitches(layout.type, object.pitches);
  return slice != 0 ? slice * layout.size[2] : row * layout.size[1];
}

void get_buffer_info(Buffer& buffer, cl_mem_info name, size_t room, void* value, size_t* size) {
  const Reply reply{room, value, size};
  switch (name) {
  case CL_MEM_TYPE:
    return reply(buffer.image ? object_type(buffer.image->layout().type)
                              : cl_mem_object_type{CL_MEM_OBJECT_BUFFER});
  case CL_MEM_FLAGS: return reply(buffer.flags);
  case CL_MEM_SIZE: return reply(reported_size(buffer));
  case CL_MEM_HOST_PTR: return reply(buffer.host_ptr);
  case CL_MEM_MAP_COUNT: return reply(map_count(buffer));
  case CL_MEM_REFERENCE_COUNT: return reply(buffer.reference_count());
  case CL_MEM_CONTEXT: return reply(buffer.context.handle());
  case CL_MEM_ASSOCIATED_MEMOBJECT: return reply(buffer.parent.handle());
  case CL_MEM_OFFSET: return reply(buffer.origin);
  case CL_MEM_USES_SVM_POINTER: return reply(truth(find_svm(buffer.host_ptr).has_value()));
  case CL_MEM_PROPERTIES: return reply(buffer.properties.words());
  default: refuse_query(name);
  }
}

void set_buffer_destructor(Buffer& buffer, Farewells<cl_mem>::Callback callback, void* user_data) {
  buffer.farewells->add(buffer.handle(), callback, user_data);
}

} // namespace

void check_memory_flags(cl_mem_flags flags) {
  check_buffer_flags(flags, kernel_access | host_access | placement);
}

void check_host_ptr(cl_mem_flags flags, const void* host_ptr) {
  require((host_ptr != nullptr) == ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0),
          CL_INVALID_HOST_PTR, "`host_ptr` goes with CL_MEM_USE_HOST_PTR or CL_MEM_COPY_HOST_PTR");
}

cl_mem_flags inherit_flags(cl_mem_flags own, cl_mem_flags parent) {
  check_buffer_flags(own, kernel_access | host_access);
  const auto narrow = [&](cl_mem_flags group, cl_mem_flags widest, cl_mem_flags narrowest) {
    const cl_mem_flags asked = own & group;
    const cl_mem_flags given = parent & group;
    require(asked == 0 || asked == given || asked == narrowest || given == 0 || given == widest,
            CL_INVALID_VALUE, "the flags {:#x} allow what the parent's {:#x} do not", own, parent);
    return asked != 0 ? asked : given;
  };
  return narrow(kernel_access, CL_MEM_READ_WRITE, 0) |
         narrow(host_access, 0, CL_MEM_HOST_NO_ACCESS) | (parent & placement);
}

Buffer::Buffer(Context& context, cl_mem_flags flags, std::size_t size, void* host_ptr,
               Properties<cl_mem_properties> properties)
    : context(context), flags(flags), properties(std::move(properties)),
      host_ptr((flags & CL_MEM_USE_HOST_PTR) != 0 ? static_cast<std::byte*>(host_ptr) : nullptr),
      memory(std::make_shared<const Memory>(place_buffer(*this, size, host_ptr))) {}

Buffer::Buffer(Buffer& parent, cl_mem_flags flags, const cl_buffer_region& region)
    : context(parent.context), parent(parent), flags(flags), origin(region.origin),
      host_ptr(parent.host_ptr != nullptr ? parent.host_ptr + origin : nullptr),
      memory(std::make_shared<const Memory>(parent.slice(origin, region.size))) {}

Buffer::Buffer(Context& context, Ref<Buffer> parent, cl_mem_flags flags, void* host_ptr,
               Properties<cl_mem_properties> properties,
               const std::function<Image(const Buffer&)>& place)
    : context(context), parent(std::move(parent)), flags(flags), properties(std::move(properties)),
      host_ptr((flags & CL_MEM_USE_HOST_PTR) != 0 ? static_cast<std::byte*>(host_ptr) : nullptr),
      image(std::make_shared<const Image>(place(*this))),
      memory(std::make_shared<const Memory>(image->memory())) {}

void Buffer::check_host_reads() const {
  require((flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION,
          "the object's flags do not let the host read it");
}

void Buffer::check_host_writes() const {
  require((flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0, CL_INVALID_OPERATION,
          "the object's flags do not let the host write to it");
}

void serve_buffers(cl_icd_dispatch& table) {
  SERVE(clCreateBuffer, create_buffer);
  SERVE(clCreateBufferWithProperties, create_buffer_with_properties);
  SERVE(clCreateSubBuffer, create_sub_buffer);
  SERVE(clRetainMemObject, retain<Buffer>);
  SERVE(clReleaseMemObject, release<Buffer>);
  SERVE(clGetMemObjectInfo, get_buffer_info);
  SERVE(clSetMemObjectDestructorCallback, set_buffer_destructor);
}

} // namespace specfold::icd
