#include "runtime/access.hpp"
#include "runtime/commands/schedule.hpp"
#include "runtime/memory/table.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace specfold {
namespace {

using runtime::Allocation;
using runtime::AllocationTable;
using runtime::backend_of;
using runtime::Bounds;

/// Of whatever a back end allocates.
constexpr std::size_t usual_alignment = 128;

void* allocate_or_reclaim(const Device& device, std::size_t bytes, MemoryKind kind) {
  try {
    return backend_of(device).allocate(bytes, kind);
  } catch (const Error& error) {
    if (error.code() != errc::memory_allocation) throw;
  }
  // Commands in flight may be all that keeps some memory alive.
  runtime::Schedule::drain_all(device);
  return backend_of(device).allocate(bytes, kind);
}

} // namespace

std::string_view to_string(MemoryKind kind) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({"device", "shared", "host"});
  return names[static_cast<std::size_t>(kind)];
}

Memory::Memory(const Device& device, std::size_t bytes, MemoryKind kind)
    : Memory(device, bytes, kind, usual_alignment) {}

Memory::Memory(const Device& device, std::size_t bytes, MemoryKind kind, std::size_t alignment)
    : size_(bytes) {
  const DeviceInfo& info = device.info();
  if (!std::has_single_bit(alignment))
    fail(errc::invalid, "the alignment {} is not a power of two", alignment);
  const std::size_t slack = alignment - std::min(alignment, usual_alignment);
  if (bytes > info.max_allocation_bytes || slack > info.max_allocation_bytes - bytes)
    fail(errc::memory_allocation, "cannot allocate {} bytes{} on {}: its limit is {}", bytes,
         slack == 0 ? "" : fmt::format(" aligned to {}", alignment), info.id,
         info.max_allocation_bytes);
  // An empty allocation still has an address of its own.
  const std::size_t held = std::max<std::size_t>(bytes, 1) + slack;
  auto* block = static_cast<std::byte*>(allocate_or_reclaim(device, held, kind));
  data_ = block + (-reinterpret_cast<std::uintptr_t>(block) % alignment);
  const Bounds bounds = Bounds::of(data_, bytes, Bounds::Origin::ours);
  std::shared_ptr<void> owner(
      block, [impl = &backend_of(device), start = bounds.begin, held, kind](void* address) {
        AllocationTable::instance().remove(start);
        if (!impl->lost_to_fork()) impl->release(address, held, kind);
      });
  impl_ = std::make_shared<const Allocation>(
      Allocation{device, kind, MemoryAccess::read_write, bounds, std::move(owner)});
  AllocationTable::instance().add(impl_);
}

std::optional<Memory> Memory::find(const void* address) {
  runtime::AllocationPtr found =
      AllocationTable::instance().find(reinterpret_cast<std::uintptr_t>(address));
  if (!found || runtime::Access::impl(found->device)->lost_to_fork()) return std::nullopt;
  const Bounds bounds = found->bounds;
  return Memory(std::move(found), reinterpret_cast<void*>(bounds.begin), bounds.size());
}

void* Memory::detach() const {
  if (!AllocationTable::instance().keep(impl_))
    fail(errc::invalid, "the memory at {} is borrowed, or has been freed", data_);
  return reinterpret_cast<void*>(impl_->bounds.begin);
}

void Memory::free(const void* start) {
  if (!AllocationTable::instance().take(reinterpret_cast<std::uintptr_t>(start)))
    fail(errc::invalid, "no allocation starts at {}, or a handle owns it", start);
}

void Memory::lend() const {
  if (impl_->bounds.origin == Bounds::Origin::ours)
    backend_of(device()).lend(reinterpret_cast<const void*>(impl_->bounds.begin));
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
