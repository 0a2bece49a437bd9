#pragma once

#include "specfold/device.hpp"

#include <any>
#include <optional>
#include <span>

namespace specfold {

namespace runtime {
struct Allocation;
} // namespace runtime

enum class MemoryKind : std::uint8_t {
  device, ///< Reached by kernels and copies only.
  shared, ///< Reached by the host too; it moves to whichever side uses it.
  host,   ///< Stays on the host, where the device reaches it.
};

SPECFOLD_API std::string_view to_string(MemoryKind kind) noexcept;

enum class MemoryAccess : std::uint8_t { read_write, read_only };

/// The distances in bytes from one row to the next, and from one slice to the next. Zero means
/// that there is no gap.
struct Pitches {
  std::size_t row = 0;
  std::size_t slice = 0;
};

/// Bytes that another library allocated.
struct ForeignMemory {
  void* data = nullptr;
  std::size_t size = 0;
  /// Held for as long as the bytes are in use, and only ever released on a thread that is calling
  /// specfold, never on one of ours.
  std::shared_ptr<const void> owner{};
  MemoryAccess access = MemoryAccess::read_write;
  /// The whole allocation that holds the bytes, if the caller knows it. Kernels are then compiled
  /// as for our own memory; without it, they allow for an allocation of any size.
  std::span<const std::byte> allocation{};
};

/// A range of bytes that a device can reach. Copies and slices share the allocation, which is
/// freed when the last of them, and the last command that uses one, is gone.
class SPECFOLD_API Memory {
public:
  /// Uninitialized, and aligned to at least 128 bytes.
  Memory(const Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device);
  /// `alignment` is a power of two.
  Memory(const Device& device, std::size_t bytes, MemoryKind kind, std::size_t alignment);

  /// Borrows memory that `device` reaches as it is. Throws `errc::invalid` when it does not.
  static Memory wrap(const Device& device, ForeignMemory foreign);
  static Memory wrap(const Device& device, void* data, std::size_t bytes,
                     std::shared_ptr<const void> owner = {},
                     MemoryAccess access = MemoryAccess::read_write);
  /// Lets `device` use ordinary host memory in place, which may pin it for that time. Throws
  /// `errc::feature_not_supported` unless the device's abilities have `uses_host_in_place`.
  static Memory use_host(const Device& device, ForeignMemory foreign);

  /// The whole of the allocation that holds `address`, if specfold made it.
  static std::optional<Memory> find(const void* address);
  /// For interfaces of bare pointers: keeps the allocation alive, with no handle, until `free`.
  /// Returns its start. Throws `errc::invalid` for borrowed memory.
  void* detach() const;
  /// A new allocation that is detached already. No other starts where it ends, so `find` cannot
  /// take a pointer past its last byte for a neighbour's.
  static void* allocate_bare(const Device& device, std::size_t bytes, MemoryKind kind,
                             std::size_t alignment, std::any label = {});
  /// Takes the start of a detached allocation. `find` forgets it at once, but handles and commands
  /// keep the bytes.
  static void free(const void* start);
  /// As `free`, for bytes that kernels may reach through stored pointers: waits for the commands of
  /// every queue that reaches them. It does not wait for user events, but the bytes outlast the
  /// commands that do.
  static void free_after_commands(const void* start);

  /// Says that another library may queue work on these bytes. Once freed, they are not used again
  /// until the device has finished that work.
  void lend() const;

  void* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  MemoryKind kind() const noexcept;
  MemoryAccess access() const noexcept;
  const Device& device() const noexcept;
  /// What `allocate_bare` was given; empty for any other memory.
  const std::any& label() const noexcept;

  /// The `bytes` bytes that start `offset` bytes in.
  Memory slice(std::size_t offset, std::size_t bytes) const;

private:
  friend detail::Access;
  Memory(std::shared_ptr<const runtime::Allocation> impl, void* data, std::size_t size)
      : impl_(std::move(impl)), data_(data), size_(size) {}

  std::shared_ptr<const runtime::Allocation> impl_;
  void* data_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace specfold
