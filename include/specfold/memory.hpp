#pragma once

#include "specfold/device.hpp"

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

/// A range of bytes that a device can reach. Copies and slices share the allocation, which is
/// freed when the last of them, and the last command that uses one, is gone.
class SPECFOLD_API Memory {
public:
  /// Uninitialized, and aligned to at least 128 bytes.
  Memory(const Device& device, std::size_t bytes, MemoryKind kind = MemoryKind::device);

  /// Borrows memory that another library allocated. `owner` is held for as long as the bytes are in
  /// use, and is only ever released on a thread that is calling specfold, never on one of ours.
  /// Throws `errc::invalid` when `device` cannot reach `data`.
  static Memory wrap(const Device& device, void* data, std::size_t bytes,
                     std::shared_ptr<const void> owner = {},
                     MemoryAccess access = MemoryAccess::read_write);

  void* data() const noexcept { return data_; }
  std::size_t size() const noexcept { return size_; }
  MemoryKind kind() const noexcept;
  MemoryAccess access() const noexcept;
  const Device& device() const noexcept;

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
