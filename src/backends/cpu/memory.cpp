#include "backends/cpu/memory.hpp"

#include "backends/cpu/tuning.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/fork.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <span>
#include <vector>

namespace specfold::backend::cpu {
namespace {

constexpr std::size_t alignment = 128;
constexpr std::size_t cache_way = 4096; ///< Addresses this far apart compete in the first cache.
constexpr std::size_t huge_page = std::size_t{2} << 20;

/// Arrays that start alike within a page evict each other, and a load from one waits for a store to
/// another. Huge pages carry that into the outer caches. So each array starts somewhere else.
std::size_t next_stagger() {
  static std::atomic<unsigned> turn;
  return (turn++ % tuning::staggers) * (cache_way + (tuning::stagger_step * alignment));
}

std::size_t whole_pages(std::size_t bytes) { return round_up(bytes, sysconf(_SC_PAGESIZE)); }

std::size_t offset_within(const void* address, std::size_t unit) {
  return reinterpret_cast<std::uintptr_t>(address) % unit;
}

void* map_huge(std::size_t bytes) {
  const std::size_t stagger = next_stagger();
  const std::size_t length = whole_pages(stagger + bytes);
  void* mapping =
      mmap(nullptr, length + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t lead = (huge_page - offset_within(mapping, huge_page)) % huge_page;
  std::byte* base = static_cast<std::byte*>(mapping) + lead;
  if (lead != 0) munmap(mapping, lead);
  munmap(base + length, huge_page - lead);
  madvise(base, length, MADV_HUGEPAGE);
  return base + stagger;
}

void unmap_huge(std::span<std::byte> block) {
  const std::size_t stagger = offset_within(block.data(), huge_page);
  munmap(block.data() - stagger, whole_pages(stagger + block.size()));
}

/// Array programs free and allocate temporaries of one size again and again, and the system takes
/// about as long to clear new pages as a kernel does to fill them.
class SpareBlocks {
public:
  static SpareBlocks& instance() {
    const DelayFork while_initializing;
    static auto* const spares = new SpareBlocks;
    return *spares;
  }

  /// The latest of this size, which is the likeliest to be in a cache, or null.
  void* take(std::size_t bytes) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(blocks_, bytes, &std::span<std::byte>::size);
    if (found == blocks_.end()) return nullptr;
    void* address = found->data();
    bytes_ -= bytes;
    blocks_.erase(found);
    return address;
  }

  void keep(std::span<std::byte> block) noexcept {
    if (block.size() > tuning::largest_spare_bytes) return unmap_huge(block);
    const std::scoped_lock lock(mutex_);
    shrink_to(tuning::spare_bytes - block.size());
    blocks_.insert(blocks_.begin(), block);
    bytes_ += block.size();
  }

  void clear() {
    const std::scoped_lock lock(mutex_);
    shrink_to(0);
  }

private:
  SpareBlocks() { blocks_.reserve(tuning::spare_bytes / huge_page); }

  void shrink_to(std::size_t bytes) {
    for (; bytes_ > bytes; blocks_.pop_back()) {
      bytes_ -= blocks_.back().size();
      unmap_huge(blocks_.back());
    }
  }

  ForkSafeMutex mutex_;
  std::vector<std::span<std::byte>> blocks_; ///< The latest first.
  std::size_t bytes_ = 0;
};

void* allocate_huge(std::size_t bytes) {
  SpareBlocks& spares = SpareBlocks::instance();
  if (void* spare = spares.take(bytes)) return spare;
  if (void* mapped = map_huge(bytes)) return mapped;
  spares.clear();
  return map_huge(bytes);
}

void* allocate_staggered(std::size_t bytes) {
  void* base = std::aligned_alloc(cache_way, round_up(bytes, cache_way) + cache_way);
  return base == nullptr ? nullptr : static_cast<std::byte*>(base) + (next_stagger() % cache_way);
}

void* try_allocate(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX) return nullptr;
  if (bytes >= huge_page) return allocate_huge(bytes);
  if (bytes >= tuning::staggered_from) return allocate_staggered(bytes);
  return std::aligned_alloc(alignment, round_up(bytes, alignment));
}

} // namespace

void* allocate_bytes(std::size_t bytes) {
  void* address = try_allocate(bytes);
  if (address == nullptr)
    fail(errc::memory_allocation, "cannot allocate {} bytes on cpu: out of memory", bytes);
  return address;
}

void release_bytes(void* address, std::size_t bytes) noexcept {
  auto* start = static_cast<std::byte*>(address);
  if (bytes >= huge_page) return SpareBlocks::instance().keep({start, bytes});
  std::free(bytes >= tuning::staggered_from ? start - offset_within(address, cache_way) : start);
}

} // namespace specfold::backend::cpu
