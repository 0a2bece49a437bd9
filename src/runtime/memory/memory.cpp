#include "runtime/access.hpp"
#include "runtime/commands/in_flight.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold {
namespace {

using runtime::Allocation;
using runtime::backend_of;

void* allocate_or_reclaim(const Device& device, std::size_t bytes, MemoryKind kind) {
  try {
    return backend_of(device).allocate(bytes, kind);
  } catch (const Error& error) {
    if (error.code() != errc::memory_allocation) throw;
  }
  // Commands in flight may be all that keeps some memory alive.
  runtime::InFlight::drain_all(device);
  return backend_of(device).allocate(bytes, kind);
}

} // namespace

std::string_view to_string(MemoryKind kind) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({"device", "shared", "host"});
  return names[static_cast<std::size_t>(kind)];
}

Memory::Memory(const Device& device, std::size_t bytes, MemoryKind kind) : size_(bytes) {
  const DeviceInfo& info = device.info();
  if (bytes > info.max_allocation_bytes)
    fail(errc::memory_allocation, "cannot allocate {} bytes on {}: its limit is {}", bytes, info.id,
         info.max_allocation_bytes);
  // An empty allocation still has an address of its own.
  const std::size_t held = std::max<std::size_t>(bytes, 1);
  data_ = allocate_or_reclaim(device, held, kind);
  std::shared_ptr<void> owner(data_, [impl = &backend_of(device), held, kind](void* address) {
    if (!impl->lost_to_fork()) impl->release(address, held, kind);
  });
  impl_ = std::make_shared<const Allocation>(
      Allocation{device, kind, MemoryAccess::read_write, bytes, std::move(owner)});
}

Memory Memory::wrap(const Device& device, void* data, std::size_t bytes,
                    std::shared_ptr<const void> owner, MemoryAccess access) {
  std::optional<MemoryKind> kind = MemoryKind::device;
  if (bytes != 0) {
    const backend::Device& impl = backend_of(device);
    const bool wraps = bytes > UINTPTR_MAX - reinterpret_cast<std::uintptr_t>(data);
    kind = data == nullptr || wraps ? std::nullopt : impl.kind_of(data);
    if (!kind || !impl.kind_of(static_cast<std::byte*>(data) + (bytes - 1)))
      fail(errc::invalid, "{} cannot reach the {} bytes at {}", device.info().id, bytes, data);
  } else if (device.info().backend == Backend::cpu) {
    kind = MemoryKind::host;
  }
  return {std::make_shared<const Allocation>(
              Allocation{device, *kind, access, bytes, std::move(owner)}),
          data, bytes};
}

MemoryKind Memory::kind() const noexcept { return impl_->kind; }

MemoryAccess Memory::access() const noexcept { return impl_->access; }

const Device& Memory::device() const noexcept { return impl_->device; }

Memory Memory::slice(std::size_t offset, std::size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset)
    fail(errc::invalid, "a slice of {} bytes at offset {} runs past the end of {} bytes", bytes,
         offset, size_);
  return {impl_, static_cast<std::byte*>(data_) + offset, bytes};
}

bool runtime::can_reach(const Device& device, const Memory& memory) {
  if (memory.device() == device) return true;
  return memory.kind() != MemoryKind::device && !Access::impl(memory.device())->lost_to_fork() &&
         (memory.size() == 0 || backend_of(device).kind_of(memory.data()));
}

} // namespace specfold
