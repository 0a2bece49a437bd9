// cl_intel_unified_shared_memory. Its three kinds of memory are the runtime's.

#include "api/opencl/entry.hpp"
#include "api/opencl/kernel.hpp"
#include "api/opencl/transfer.hpp"

#include <bit>

namespace specfold::icd {
namespace {

/// What the application said when it allocated, which the allocation keeps as its label.
struct UsmLabel {
  Ref<Context> context;
  Ref<Device> device{}; ///< Null for host memory, and for shared memory of no device.
  cl_mem_alloc_flags_intel flags = 0;
};

/// Null unless `memory` is unified shared memory of `context`.
const UsmLabel* label_in(const Context& context, const std::optional<Memory>& memory) {
  const auto* label = memory ? std::any_cast<UsmLabel>(&memory->label()) : nullptr;
  return label != nullptr && label->context.get() == &context ? label : nullptr;
}

cl_mem_alloc_flags_intel usm_flags(const cl_mem_properties_intel* list, MemoryKind kind) {
  constexpr cl_mem_alloc_flags_intel placements =
      CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
  const cl_mem_alloc_flags_intel known =
      CL_MEM_ALLOC_WRITE_COMBINED_INTEL | (kind == MemoryKind::shared ? placements : 0);
  const cl_mem_alloc_flags_intel flags =
      Properties<cl_mem_properties_intel>(list, {CL_MEM_ALLOC_FLAGS_INTEL}, CL_INVALID_PROPERTY)
          .find(CL_MEM_ALLOC_FLAGS_INTEL)
          .value_or(0);
  require((flags & ~known) == 0 && (flags & placements) != placements, CL_INVALID_PROPERTY,
          "{:#x} are not flags of {} memory", flags, to_string(kind));
  return flags;
}

void* allocate_usm(UsmLabel label, MemoryKind kind, const cl_mem_properties_intel* properties,
                   size_t size, cl_uint alignment) {
  // All the context's devices reach the other kinds.
  const Device& home = kind == MemoryKind::device ? *label.device : label.context->home();
  require(kind != MemoryKind::shared || home.info().abilities.has_shared_memory,
          CL_INVALID_OPERATION, "{} has no shared memory", home.info().id);
  // The extension stops at 128 bytes, but SYCL programs ask for pages, and Intel's driver agrees.
  require(alignment == 0 || std::has_single_bit(alignment), CL_INVALID_VALUE,
          "the alignment {} is not a power of two", alignment);
  label.flags = usm_flags(properties, kind);
  const size_t most = (label.device ? *label.device : home).max_allocation();
  require(size != 0 && size <= most, CL_INVALID_BUFFER_SIZE,
          "an allocation has from 1 to {} bytes, not {}", most, size);
  return with_code(errc::memory_allocation, CL_OUT_OF_RESOURCES, [&] {
    return Memory::allocate_bare(home.runtime, size, kind,
                                 std::max<size_t>(alignment, Device::base_alignment),
                                 std::move(label));
  });
}

/// A sub-device may use the context of a device that it is part of.
Ref<Device> usm_device(const Context& context, cl_device_id handle) {
  Device& device = Device::from(handle);
  const auto holds_it = [&](const Ref<Device>& member) { return device.is_within(*member); };
  return std::ranges::any_of(context.devices, holds_it) ? device : context.member(handle);
}

void* allocate_on_host(Context& context, const cl_mem_properties_intel* properties, size_t size,
                       cl_uint alignment) {
  return allocate_usm({context}, MemoryKind::host, properties, size, alignment);
}

void* allocate_on_device(Context& context, cl_device_id device,
                         const cl_mem_properties_intel* properties, size_t size,
                         cl_uint alignment) {
  return allocate_usm({context, usm_device(context, device)}, MemoryKind::device, properties, size,
                      alignment);
}

void* allocate_shared(Context& context, cl_device_id device,
                      const cl_mem_properties_intel* properties, size_t size, cl_uint alignment) {
  return allocate_usm({context, device != nullptr ? usm_device(context, device) : Ref<Device>()},
                      MemoryKind::shared, properties, size, alignment);
}

template <void (*release)(const void*)> void free_usm(Context& context, void* start) {
  if (start == nullptr) return;
  require(label_in(context, Memory::find(start)) != nullptr, CL_INVALID_VALUE,
          "{} is not unified shared memory of the context", start);
  release(start);
}

cl_unified_shared_memory_type_intel usm_type(MemoryKind kind) {
  if (kind == MemoryKind::device) return CL_MEM_TYPE_DEVICE_INTEL;
  return kind == MemoryKind::host ? CL_MEM_TYPE_HOST_INTEL : CL_MEM_TYPE_SHARED_INTEL;
}

void get_usm_info(Context& context, const void* address, cl_mem_info_intel name, size_t room,
                  void* value, size_t* size) {
  const Reply reply{room, value, size};
  const std::optional<Memory> memory = Memory::find(address);
  const UsmLabel* label = label_in(context, memory);
  const bool is_known = memory && label != nullptr;
  switch (name) {
  case CL_MEM_ALLOC_TYPE_INTEL:
    return reply(is_known ? usm_type(memory->kind()) : CL_MEM_TYPE_UNKNOWN_INTEL);
  case CL_MEM_ALLOC_BASE_PTR_INTEL: return reply(is_known ? memory->data() : nullptr);
  case CL_MEM_ALLOC_SIZE_INTEL: return reply(is_known ? memory->size() : 0);
  case CL_MEM_ALLOC_DEVICE_INTEL: return reply(is_known ? label->device.handle() : nullptr);
  case CL_MEM_ALLOC_FLAGS_INTEL: return reply(is_known ? label->flags : 0);
  default: refuse_query(name);
  }
}

void set_usm_argument(Kernel& kernel, cl_uint index, const void* address) {
  set_pointer_argument(kernel, index, {address, /*may_be_unreachable=*/true});
}

void usm_copy(Queue& queue, cl_bool blocking, void* target, const void* source, size_t size,
              cl_uint count, const cl_event* after, cl_event* event) {
  copy_between_pointers(queue, {queue, CL_COMMAND_MEMCPY_INTEL, count, after, event}, blocking,
                        not_null(target, "dst_ptr"), not_null(source, "src_ptr"), size);
}

void usm_fill(Queue& queue, void* start, const void* pattern, size_t pattern_size, size_t size,
              cl_uint count, const cl_event* after, cl_event* event) {
  fill_at_pointer(queue, {queue, CL_COMMAND_MEMFILL_INTEL, count, after, event},
                  not_null(start, "dst_ptr"), not_null(pattern, "pattern"), pattern_size, size);
}

/// Of the extension's early revisions.
void usm_set(Queue& queue, void* start, cl_int value, size_t size, cl_uint count,
             const cl_event* after, cl_event* event) {
  const auto byte = static_cast<cl_uchar>(value);
  usm_fill(queue, start, &byte, 1, size, count, after, event);
}

// Shared memory moves to whichever side uses it, so these two hints only keep their place.

void usm_migrate(Queue& queue, const void* /*start*/, size_t /*size*/, cl_mem_migration_flags flags,
                 cl_uint count, const cl_event* after, cl_event* event) {
  check_migration_flags(flags);
  Command(queue, CL_COMMAND_MIGRATEMEM_INTEL, count, after, event).issue_nothing();
}

void usm_advise(Queue& queue, const void* /*start*/, size_t /*size*/,
                cl_mem_advice_intel /*advice*/, cl_uint count, const cl_event* after,
                cl_event* event) {
  Command(queue, CL_COMMAND_MEMADVISE_INTEL, count, after, event).issue_nothing();
}

} // namespace

NamedFunctions usm_functions() {
  return {
      BY_NAME(clHostMemAllocINTEL, allocate_on_host),
      BY_NAME(clDeviceMemAllocINTEL, allocate_on_device),
      BY_NAME(clSharedMemAllocINTEL, allocate_shared),
      BY_NAME(clMemFreeINTEL, free_usm<Memory::free>),
      BY_NAME(clMemBlockingFreeINTEL, free_usm<Memory::free_after_commands>),
      BY_NAME(clGetMemAllocInfoINTEL, get_usm_info),
      BY_NAME(clSetKernelArgMemPointerINTEL, set_usm_argument),
      BY_NAME(clEnqueueMemcpyINTEL, usm_copy),
      BY_NAME(clEnqueueMemFillINTEL, usm_fill),
      BY_NAME(clEnqueueMemsetINTEL, usm_set),
      BY_NAME(clEnqueueMigrateMemINTEL, usm_migrate),
      BY_NAME(clEnqueueMemAdviseINTEL, usm_advise),
  };
}

} // namespace specfold::icd
