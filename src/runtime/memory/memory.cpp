#include "runtime/access.hpp"
#include "runtime/commands/schedule.hpp"
#include "runtime/memory/quarantine.hpp"
#include "runtime/memory/table.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace specfold {
namespace {

using runtime::Allocation;
using runtime::AllocationPtr;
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
  runtime::quarantine::release_all();
  return backend_of(device).allocate(bytes, kind);
}

/// No other allocation starts in the `gap` bytes after its end.
AllocationPtr new_allocation(const Device& device, std::size_t bytes, MemoryKind kind,
                             std::size_t alignment, std::size_t gap, std::any label = {}) {
  const DeviceInfo& info = device.info();
  if (!std::has_single_bit(alignment))
    fail(errc::invalid, "the alignment {} is not a power of two", alignment);
  const std::size_t slack = alignment - std::min(alignment, usual_alignment);
  if (bytes > info.max_allocation_bytes || slack > info.max_allocation_bytes - bytes)
    fail(errc::memory_allocation, "cannot allocate {} bytes{} on {}: its limit is {}", bytes,
         slack == 0 ? "" : fmt::format(" aligned to {}", alignment), info.id,
         info.max_allocation_bytes);
  const std::size_t held = slack + bytes + gap;
  auto* block = static_cast<std::byte*>(allocate_or_reclaim(device, held, kind));
  const Bounds bounds = Bounds::of(block + (-reinterpret_cast<std::uintptr_t>(block) % alignment),
                                   bytes, Bounds::Origin::ours);
  std::shared_ptr<void> owner(
      block, [impl = &backend_of(device), bounds, held, kind](void* address) {
        AllocationTable::instance().remove(bounds.begin);
        const auto release = [=] {
          if (!impl->lost_to_fork()) impl->release(address, held, kind);
        };
        runtime::quarantine::is_open() ? runtime::quarantine::release_later(bounds, release)
                                       : release();
      });
  auto allocation = std::make_shared<const Allocation>(Allocation{.device = device,
                                                                  .kind = kind,
                                                                  .bounds = bounds,
                                                                  .owner = std::move(owner),
                                                                  .label = std::move(label)});
  AllocationTable::instance().add(allocation);
  return allocation;
}

Memory handle_to(AllocationPtr allocation) {
  const Bounds bounds = allocation->bounds;
  return runtime::Access::make<Memory>(std::move(allocation), reinterpret_cast<void*>(bounds.begin),
                                       bounds.size());
}

Memory take_detached(const void* start) {
  AllocationPtr taken = AllocationTable::instance().take(reinterpret_cast<std::uintptr_t>(start));
  if (!taken) fail(errc::invalid, "no allocation starts at {}, or a handle owns it", start);
  return handle_to(std::move(taken));
}

} // namespace

std::string_view to_string(MemoryKind kind) noexcept {
  static constexpr auto names = std::to_array<std::string_view>({"device", "shared", "host"});
  return names[static_cast<std::size_t>(kind)];
}

Memory::Memory(const Device& device, std::size_t bytes, MemoryKind kind)
    : Memory(device, bytes, kind, usual_alignment) {}

Memory::Memory(const Device& device, std::size_t bytes, MemoryKind kind, std::size_t alignment)
    // An empty allocation still has an address of its own.
    : Memory(
          handle_to(new_allocation(device, bytes, kind, alignment, /*gap=*/bytes == 0 ? 1 : 0))) {}

void* Memory::allocate_bare(const Device& device, std::size_t bytes, MemoryKind kind,
                            std::size_t alignment, std::any label) {
  return handle_to(new_allocation(device, bytes, kind, alignment, /*gap=*/1, std::move(label)))
      .detach();
}

std::optional<Memory> Memory::find(const void* address) {
  AllocationPtr found = AllocationTable::instance().find(reinterpret_cast<std::uintptr_t>(address));
  if (!found || runtime::Access::impl(found->device)->lost_to_fork()) return std::nullopt;
  return handle_to(std::move(found));
}

void* Memory::detach() const {
  if (!AllocationTable::instance().keep(impl_))
    fail(errc::invalid, "the memory at {} is borrowed, or has been freed", data_);
  return reinterpret_cast<void*>(impl_->bounds.begin);
}

void Memory::free(const void* start) { take_detached(start); }

void Memory::free_after_commands(const void* start) {
  runtime::Schedule::outlast_commands(take_detached(start));
}

void Memory::lend() const {
  if (impl_->bounds.origin == Bounds::Origin::ours)
    backend_of(device()).lend(reinterpret_cast<const void*>(impl_->bounds.begin));
}

MemoryKind Memory::kind() const noexcept { return impl_->kind; }

MemoryAccess Memory::access() const noexcept { return impl_->access; }

const Device& Memory::device() const noexcept { return impl_->device; }

const std::any& Memory::label() const noexcept { return impl_->label; }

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
