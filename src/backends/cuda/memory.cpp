#include "backends/cuda/memory.hpp"

#include "backends/cuda/tuning.hpp"
#include "support/arithmetic.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace specfold::backend::cuda {
namespace {

constexpr std::size_t large_page = std::size_t{2} << 20;

std::size_t block_size(std::size_t bytes) {
  return round_up(bytes, std::clamp(std::bit_floor(bytes) / tuning::sizes_per_doubling,
                                    tuning::smallest_block, large_page));
}

} // namespace

std::optional<MemoryPool::Block> MemoryPool::take_spare(const Block& like, bool was_lent) {
  const std::scoped_lock lock(mutex_);
  const auto spare = std::ranges::find_if(spares_, [&](const Block& candidate) {
    return candidate.bytes == like.bytes && candidate.kind == like.kind &&
           candidate.was_lent == was_lent;
  });
  if (spare == spares_.end()) return std::nullopt;
  const Block block = *spare;
  spares_.erase(spare);
  spare_bytes_ -= block.bytes;
  return block;
}

void* MemoryPool::allocate(std::size_t bytes, MemoryKind kind) {
  Block block{nullptr, block_size(bytes), kind};
  if (const std::optional<Block> spare = take_spare(block, false)) return spare->address;
  // Freeing waits for the whole device, so a lent block stays while kernels of ours may be running.
  if (!context_.may_be_running_kernels() && context_.closed_gates == 0)
    if (const std::optional<Block> spare = take_spare(block, true)) give_to_driver(*spare);

  Result result = ask_driver(block);
  if (result == Result::out_of_memory) {
    trim(0);
    result = ask_driver(block);
  }
  context_.check(result, fmt::format("allocate {} bytes of {} memory", bytes, to_string(kind)),
                 errc::memory_allocation);
  return block.address;
}

void MemoryPool::release(void* address, std::size_t bytes, MemoryKind kind) noexcept {
  {
    const std::scoped_lock lock(mutex_);
    const auto first = lent_.lower_bound(address);
    const auto last = lent_.lower_bound(static_cast<std::byte*>(address) + bytes);
    const Block block{address, block_size(bytes), kind, first != last};
    lent_.erase(first, last);
    // One that is too large to keep goes first, and takes no other with it.
    spares_.insert(block.bytes > max_spare_bytes_ ? spares_.end() : spares_.begin(), block);
    spare_bytes_ += block.bytes;
  }
  if (context_.closed_gates == 0) trim(max_spare_bytes_);
}

void MemoryPool::lend(const void* address) {
  const std::scoped_lock lock(mutex_);
  lent_.insert(address);
}

std::shared_ptr<std::byte> MemoryPool::pinned(std::size_t bytes) {
  auto* address = static_cast<std::byte*>(allocate(bytes, MemoryKind::host));
  std::memset(address, 0, bytes);
  return {address, [this, bytes, generation = process_generation()](std::byte* block) {
            if (generation == process_generation()) release(block, bytes, MemoryKind::host);
          }};
}

Result MemoryPool::ask_driver(Block& block) {
  const Context::Scope scope(context_);
  if (block.kind == MemoryKind::device) return driver.cuMemAlloc(&block.address, block.bytes);
  if (block.kind == MemoryKind::host)
    return driver.cuMemHostAlloc(&block.address, block.bytes, host_portable_and_mapped);

  // The driver would grant any size, and the device could then stall as it pages.
  std::size_t free = 0;
  std::size_t total = 0;
  if (const Result result = driver.cuMemGetInfo(&free, &total); result != Result::success)
    return result;
  if (block.bytes > free) return Result::out_of_memory;
  return driver.cuMemAllocManaged(&block.address, block.bytes, attach_global);
}

void MemoryPool::trim(std::size_t max_bytes) noexcept {
  std::list<Block> surplus;
  {
    const std::scoped_lock lock(mutex_);
    while (spare_bytes_ > max_bytes || spares_.size() > tuning::max_spare_blocks) {
      spare_bytes_ -= spares_.back().bytes;
      surplus.splice(surplus.end(), spares_, std::prev(spares_.end()));
    }
  }
  for (const Block& block : surplus) give_to_driver(block);
}

void MemoryPool::give_to_driver(const Block& block) noexcept {
  const Context::Scope scope(context_);
  (block.kind == MemoryKind::host ? driver.cuMemFreeHost : driver.cuMemFree)(block.address);
}

std::optional<MemoryKind> classify(Context& context, unsigned ordinal, const void* address) {
  static constexpr std::array questions{PointerAttribute::memory_type,
                                        PointerAttribute::device_pointer, PointerAttribute::managed,
                                        PointerAttribute::ordinal};
  unsigned type = 0;
  void* on_device = nullptr;
  unsigned managed = 0;
  unsigned home = 0;
  std::array<void*, 4> answers{&type, static_cast<void*>(&on_device), &managed, &home};
  const Context::Scope scope(context);
  context.check(
      driver.cuPointerGetAttributes(questions.size(), questions.data(), answers.data(), address),
      "look up an address");
  if (type == 0 || on_device != address) return std::nullopt;
  if (managed != 0) return MemoryKind::shared;
  if (type == memory_type_host) return MemoryKind::host;
  return home == ordinal ? std::optional(MemoryKind::device) : std::nullopt;
}

} // namespace specfold::backend::cuda
