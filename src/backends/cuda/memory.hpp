#pragma once

#include "backends/cuda/context.hpp"
#include "backends/cuda/tuning.hpp"
#include "specfold/memory.hpp"

#include <list>
#include <optional>

namespace specfold::backend::cuda {

/// Keeps freed blocks for reuse: the driver takes milliseconds to allocate, and waits for the whole
/// device when it frees. Safe from any thread.
class MemoryPool {
public:
  MemoryPool(Context& context, std::size_t device_bytes)
      : context_(context), max_spare_bytes_(device_bytes / tuning::spare_fraction) {}

  void* allocate(std::size_t bytes, MemoryKind kind);
  void release(void* address, std::size_t bytes, MemoryKind kind) noexcept;

  /// Zeroed host memory that the device can reach.
  std::shared_ptr<std::byte> pinned(std::size_t bytes);

private:
  struct Block {
    void* address;
    std::size_t bytes;
    MemoryKind kind;
  };

  Result ask_driver(Block& block);
  void trim(std::size_t max_bytes) noexcept;

  Context& context_;
  const std::size_t max_spare_bytes_;
  ForkSafeMutex mutex_;
  std::list<Block> spares_; ///< The most recently freed first.
  std::size_t spare_bytes_ = 0;
};

/// Nothing when kernels on the GPU with this ordinal cannot reach `address`.
std::optional<MemoryKind> classify(Context& context, unsigned ordinal, const void* address);

} // namespace specfold::backend::cuda
