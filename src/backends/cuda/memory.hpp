#pragma once

#include "backends/cuda/context.hpp"
#include "backends/cuda/tuning.hpp"
#include "specfold/memory.hpp"

#include <list>
#include <optional>
#include <set>

namespace specfold::backend::cuda {

/// Keeps freed blocks for reuse: the driver takes milliseconds to allocate, and waits for the whole
/// device when it frees. Safe from any thread.
class MemoryPool {
public:
  MemoryPool(Context& context, std::size_t device_bytes)
      : context_(context), max_spare_bytes_(device_bytes / tuning::spare_fraction) {}

  void* allocate(std::size_t bytes, MemoryKind kind);
  void release(void* address, std::size_t bytes, MemoryKind kind) noexcept;
  /// The block that holds `address` will go back to the driver, which waits for others' work on it.
  void lend(const void* address);

  /// Zeroed host memory that the device can reach.
  std::shared_ptr<std::byte> pinned(std::size_t bytes);

private:
  struct Block {
    void* address;
    std::size_t bytes;
    MemoryKind kind;
    bool was_lent = false;
  };

  std::optional<Block> take_spare(const Block& like, bool was_lent);
  Result ask_driver(Block& block);
  void give_to_driver(const Block& block) noexcept;
  void trim(std::size_t max_bytes) noexcept;

  Context& context_;
  const std::size_t max_spare_bytes_;
  ForkSafeMutex mutex_;
  std::list<Block> spares_; ///< The most recently freed first.
  std::size_t spare_bytes_ = 0;
  std::set<const void*> lent_;
};

/// Nothing when kernels on the GPU with this ordinal cannot reach `address`.
std::optional<MemoryKind> classify(Context& context, unsigned ordinal, const void* address);

} // namespace specfold::backend::cuda
