// Unified shared memory: bare pointers into the runtime's table of allocations.

#include "api/dpctl/boundary.hpp"

using namespace specfold;
using namespace specfold::dpctl;

namespace {

DPCTLSyclUSMRef allocate(MemoryKind kind, std::size_t alignment, std::size_t bytes,
                         DPCTLSyclQueueRef queue) {
  return guarded([&] {
    return static_cast<DPCTLSyclUSMRef>(
        allocate_usm(need(queue, "queue").device(), bytes, kind, alignment).detach());
  });
}

void release(DPCTLSyclUSMRef memory) {
  if (memory != nullptr) guarded([&] { Memory::free(memory); });
}

Memory allocation_in(DPCTLSyclContextRef context, const void* address) {
  const std::optional<Memory> found = Memory::find(address);
  if (!found) fail(errc::invalid, "no allocation holds the address {}", address);
  check_in_context(need(context, "context"), found->device());
  return *found;
}

/// Bytes of one of our allocations, or else of someone else's that `home` reaches.
Memory bytes_at(const void* address, std::size_t bytes, const Device& home) {
  if (address == nullptr) fail(errc::invalid, "a memory operand is NULL");
  if (std::optional<Memory> found = find_usm(address, bytes)) return *std::move(found);
  return Memory::wrap(home, const_cast<void*>(address), bytes);
}

DPCTLSyclEventRef fill(DPCTLSyclQueueRef queue, void* to, const void* pattern, std::size_t size,
                       std::size_t count, const DPCTLSyclEventRef* deps, std::size_t ndeps) {
  return enqueue(queue, deps, ndeps, [&](const Queue& target, After after) {
    if (count > SIZE_MAX / size) fail(errc::invalid, "cannot fill {} elements", count);
    return target.fill_bytes(bytes_at(to, count * size, target.device()),
                             need_bytes(pattern, size, "value"), count, after);
  });
}

} // namespace

DPCTLSyclUSMRef DPCTLmalloc_device(size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::device, 0, bytes, queue);
}

DPCTLSyclUSMRef DPCTLmalloc_shared(size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::shared, 0, bytes, queue);
}

DPCTLSyclUSMRef DPCTLmalloc_host(size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::host, 0, bytes, queue);
}

DPCTLSyclUSMRef DPCTLaligned_alloc_device(size_t alignment, size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::device, alignment, bytes, queue);
}

DPCTLSyclUSMRef DPCTLaligned_alloc_shared(size_t alignment, size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::shared, alignment, bytes, queue);
}

DPCTLSyclUSMRef DPCTLaligned_alloc_host(size_t alignment, size_t bytes, DPCTLSyclQueueRef queue) {
  return allocate(MemoryKind::host, alignment, bytes, queue);
}

void DPCTLfree_with_queue(DPCTLSyclUSMRef memory, DPCTLSyclQueueRef /*queue*/) { release(memory); }

void DPCTLfree_with_context(DPCTLSyclUSMRef memory, DPCTLSyclContextRef /*context*/) {
  release(memory);
}

DPCTLSyclUSMType DPCTLUSM_GetPointerType(DPCTLSyclUSMRef memory, DPCTLSyclContextRef context) {
  return guarded([&] {
    switch (allocation_in(context, memory).kind()) {
    case MemoryKind::device: return DPCTL_USM_DEVICE;
    case MemoryKind::shared: return DPCTL_USM_SHARED;
    default: return DPCTL_USM_HOST;
    }
  });
}

DPCTLSyclDeviceRef DPCTLUSM_GetPointerDevice(DPCTLSyclUSMRef memory, DPCTLSyclContextRef context) {
  return guarded(
      [&] { return new DPCTLOpaqueSyclDevice{allocation_in(context, memory).device()}; });
}

DPCTLSyclEventRef DPCTLQueue_Fill8(DPCTLSyclQueueRef queue, void* to, uint8_t value, size_t count) {
  return fill(queue, to, &value, sizeof value, count, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Fill16(DPCTLSyclQueueRef queue, void* to, uint16_t value,
                                    size_t count) {
  return fill(queue, to, &value, sizeof value, count, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Fill32(DPCTLSyclQueueRef queue, void* to, uint32_t value,
                                    size_t count) {
  return fill(queue, to, &value, sizeof value, count, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Fill64(DPCTLSyclQueueRef queue, void* to, uint64_t value,
                                    size_t count) {
  return fill(queue, to, &value, sizeof value, count, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Fill128(DPCTLSyclQueueRef queue, void* to, const uint64_t* value,
                                     size_t count) {
  return fill(queue, to, value, 2 * sizeof *value, count, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Memset(DPCTLSyclQueueRef queue, void* to, uint8_t value,
                                    size_t bytes) {
  return fill(queue, to, &value, sizeof value, bytes, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_Fill8WithEvents(DPCTLSyclQueueRef queue, void* to, uint8_t value,
                                             size_t count, const DPCTLSyclEventRef* deps,
                                             size_t ndeps) {
  return fill(queue, to, &value, sizeof value, count, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_Fill16WithEvents(DPCTLSyclQueueRef queue, void* to, uint16_t value,
                                              size_t count, const DPCTLSyclEventRef* deps,
                                              size_t ndeps) {
  return fill(queue, to, &value, sizeof value, count, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_Fill32WithEvents(DPCTLSyclQueueRef queue, void* to, uint32_t value,
                                              size_t count, const DPCTLSyclEventRef* deps,
                                              size_t ndeps) {
  return fill(queue, to, &value, sizeof value, count, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_Fill64WithEvents(DPCTLSyclQueueRef queue, void* to, uint64_t value,
                                              size_t count, const DPCTLSyclEventRef* deps,
                                              size_t ndeps) {
  return fill(queue, to, &value, sizeof value, count, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_Fill128WithEvents(DPCTLSyclQueueRef queue, void* to,
                                               const uint64_t* value, size_t count,
                                               const DPCTLSyclEventRef* deps, size_t ndeps) {
  return fill(queue, to, value, 2 * sizeof *value, count, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_MemsetWithEvents(DPCTLSyclQueueRef queue, void* to, uint8_t value,
                                              size_t bytes, const DPCTLSyclEventRef* deps,
                                              size_t ndeps) {
  return fill(queue, to, &value, sizeof value, bytes, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_MemcpyWithEvents(DPCTLSyclQueueRef queue, void* to, const void* from,
                                              size_t bytes, const DPCTLSyclEventRef* deps,
                                              size_t ndeps) {
  return enqueue(queue, deps, ndeps, [&](const Queue& target, After after) {
    if (bytes == 0) return target.barrier(after);
    const Device the_host("cpu");
    return target.copy(bytes_at(to, bytes, the_host), bytes_at(from, bytes, the_host), after);
  });
}

DPCTLSyclEventRef DPCTLQueue_Memcpy(DPCTLSyclQueueRef queue, void* to, const void* from,
                                    size_t bytes) {
  return DPCTLQueue_MemcpyWithEvents(queue, to, from, bytes, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_CopyData(DPCTLSyclQueueRef queue, void* to, const void* from,
                                      size_t bytes) {
  return DPCTLQueue_MemcpyWithEvents(queue, to, from, bytes, nullptr, 0);
}

DPCTLSyclEventRef DPCTLQueue_CopyDataWithEvents(DPCTLSyclQueueRef queue, void* to, const void* from,
                                                size_t bytes, const DPCTLSyclEventRef* deps,
                                                size_t ndeps) {
  return DPCTLQueue_MemcpyWithEvents(queue, to, from, bytes, deps, ndeps);
}

DPCTLSyclEventRef DPCTLQueue_Prefetch(DPCTLSyclQueueRef queue, const void* memory, size_t bytes) {
  return enqueue(queue, nullptr, 0, [&](const Queue& target, After after) {
    bytes_at(memory, bytes, target.device());
    return target.barrier(after);
  });
}

DPCTLSyclEventRef DPCTLQueue_MemAdvise(DPCTLSyclQueueRef queue, const void* memory, size_t bytes,
                                       int /*advice*/) {
  return DPCTLQueue_Prefetch(queue, memory, bytes);
}
