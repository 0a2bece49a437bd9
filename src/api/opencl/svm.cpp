// Shared virtual memory, which is the runtime's `shared` kind.

#include "api/opencl/buffer.hpp"
#include "api/opencl/entry.hpp"
#include "api/opencl/transfer.hpp"

#include <bit>
#include <cstdlib>
#include <utility>

namespace specfold::icd {
namespace {

using FreeCallback = void(CL_CALLBACK*)(cl_command_queue, cl_uint, void**, void*);

void check_svm_flags(const Context& context, cl_svm_mem_flags flags) {
  constexpr cl_svm_mem_flags access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
  constexpr cl_svm_mem_flags grain = CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS;
  require((flags & ~(access | grain)) == 0 && std::popcount(flags & access) <= 1 &&
              (flags & grain) != CL_MEM_SVM_ATOMICS,
          CL_INVALID_VALUE, "{:#x} are not flags of shared virtual memory", flags);
  const cl_device_svm_capabilities needed =
      (flags & grain) != 0 ? CL_DEVICE_SVM_FINE_GRAIN_BUFFER : CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  require((context.home().svm_capabilities() & needed) != 0, CL_INVALID_VALUE,
          "{} does not have this kind of shared virtual memory", context.home().info().id);
}

void* svm_allocate(Context& context, cl_svm_mem_flags flags, size_t size, cl_uint alignment) {
  check_svm_flags(context, flags);
  require(size != 0 && size <= context.max_allocation(), CL_INVALID_BUFFER_SIZE,
          "an allocation has from 1 to {} bytes, not {}", context.max_allocation(), size);
  return Memory::allocate_bare(context.home().runtime, size, MemoryKind::shared,
                               alignment != 0 ? alignment : Device::base_alignment);
}

void svm_free(Context& /*context*/, void* start) {
  if (start != nullptr) Memory::free(start);
}

void enqueue_svm_free(Queue& queue, cl_uint pointer_count, void** pointers, FreeCallback callback,
                      void* user_data, cl_uint count, const cl_event* after, cl_event* event) {
  const std::span given = optional_list(pointers, pointer_count, "svm_pointers");
  const Command command(queue, CL_COMMAND_SVM_FREE, count, after, event);
  auto task = [=, kept = Ref(queue), starts = std::vector(given.begin(), given.end())]() mutable {
    if (callback != nullptr)
      return callback(kept.handle(), starts.size(), starts.data(), user_data);
    for (void* start : starts) svm_free(*kept->context, start);
  };
  command.issue(queue.runtime.host_task(std::move(task), command.after()));
}

void svm_copy(Queue& queue, cl_bool blocking, void* target, const void* source, size_t size,
              cl_uint count, const cl_event* after, cl_event* event) {
  copy_between_pointers(queue, {queue, CL_COMMAND_SVM_MEMCPY, count, after, event}, blocking,
                        target, source, size);
}

void svm_fill(Queue& queue, void* start, const void* pattern, size_t pattern_size, size_t size,
              cl_uint count, const cl_event* after, cl_event* event) {
  fill_at_pointer(queue, {queue, CL_COMMAND_SVM_MEMFILL, count, after, event}, start, pattern,
                  pattern_size, size);
}

// The memory moves to whichever side uses it, so the next three only keep their place.

void svm_map(Queue& queue, cl_bool blocking, cl_map_flags flags, void* start, size_t size,
             cl_uint count, const cl_event* after, cl_event* event) {
  check_map_flags(flags);
  require(bytes_at(start, size, "svm_ptr").size() != 0, CL_INVALID_VALUE, "the region is empty");
  Command(queue, CL_COMMAND_SVM_MAP, count, after, event).issue_nothing(blocking);
}

void svm_unmap(Queue& queue, void* start, cl_uint count, const cl_event* after, cl_event* event) {
  not_null(start, "svm_ptr");
  Command(queue, CL_COMMAND_SVM_UNMAP, count, after, event).issue_nothing();
}

void svm_migrate(Queue& queue, cl_uint pointer_count, const void** pointers, const size_t* sizes,
                 cl_mem_migration_flags flags, cl_uint count, const cl_event* after,
                 cl_event* event) {
  for (const void* start : required_list(pointers, pointer_count, "svm_pointers"))
    bytes_at(start, sizes != nullptr ? *sizes++ : 0, "svm_pointers[i]");
  check_migration_flags(flags);
  Command(queue, CL_COMMAND_SVM_MIGRATE_MEM, count, after, event).issue_nothing();
}

} // namespace

std::optional<Memory> find_svm(const void* address) {
  std::optional<Memory> found = Memory::find(address);
  return found && found->kind() == MemoryKind::shared ? found : std::nullopt;
}

Memory rest_of(const Memory& allocation, const void* address) {
  const std::size_t offset =
      static_cast<const std::byte*>(address) - static_cast<const std::byte*>(allocation.data());
  return allocation.slice(offset, allocation.size() - offset);
}

Memory bytes_at(const void* address, std::size_t size, std::string_view name) {
  if (const std::optional<Memory> allocation = Memory::find(not_null(address, name)))
    return rest_of(*allocation, address).slice(0, size);
  return Memory::wrap(specfold::Device("cpu"), const_cast<void*>(address), size);
}

void copy_between_pointers(Queue& queue, const Command& command, cl_bool blocking, void* target,
                           const void* source, std::size_t size) {
  if (size == 0) return command.issue_nothing(blocking);
  const Memory to = bytes_at(target, size, "dst_ptr");
  const Memory from = bytes_at(source, size, "src_ptr");
  const auto distance = static_cast<std::byte*>(target) - static_cast<const std::byte*>(source);
  require(std::cmp_greater_equal(std::abs(distance), size), CL_MEM_COPY_OVERLAP,
          "the source and the destination overlap");
  command.clear_the_way(blocking);
  command.issue(queue.runtime.copy(to, from, command.after()), blocking);
}

void fill_at_pointer(Queue& queue, const Command& command, void* start, const void* pattern,
                     std::size_t pattern_size, std::size_t size) {
  if (size == 0) return command.issue_nothing();
  command.issue(fill(queue, bytes_at(start, size, "dst_ptr"),
                     reinterpret_cast<std::uintptr_t>(start), pattern, pattern_size,
                     command.after()));
}

void serve_svm(cl_icd_dispatch& table) {
  SERVE(clSVMAlloc, svm_allocate);
  SERVE(clSVMFree, svm_free);
  SERVE(clEnqueueSVMFree, enqueue_svm_free);
  SERVE(clEnqueueSVMMemcpy, svm_copy);
  SERVE(clEnqueueSVMMemFill, svm_fill);
  SERVE(clEnqueueSVMMap, svm_map);
  SERVE(clEnqueueSVMUnmap, svm_unmap);
  SERVE(clEnqueueSVMMigrateMem, svm_migrate);
}

} // namespace specfold::icd
