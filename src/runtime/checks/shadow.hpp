#pragma once

#include "codegen/checks/abi.hpp"

#include <atomic>
#include <mutex>
#include <thread>
#include <unordered_map>

namespace specfold::runtime {

/// For a few instructions' work, which another thread seldom wants.
class SpinLock {
public:
  void lock() {
    while (is_held_.exchange(true, std::memory_order_acquire)) std::this_thread::yield();
  }
  void unlock() { is_held_.store(false, std::memory_order_release); }

private:
  std::atomic<bool> is_held_ = false;
};

/// An access, as long as it is remembered.
struct Visit {
  std::uint32_t item = 0; ///< The low bits of `Party::item`.
  std::uint32_t time = 0; ///< Zero for no access.
  std::uint32_t place : codegen::checks::place_bits = 0;
  std::uint32_t kind : 2 = 0;

  codegen::checks::Step step() const { return static_cast<codegen::checks::Step>(kind); }
};

/// What is remembered of each unit of memory that a launch touches.
class Shadow {
public:
  struct Cell {
    Visit write;
    std::uint32_t value = 0; ///< Of `write`.
    /// Reads and atomics since. There are two, because the next writer may have made one.
    std::array<Visit, 2> others;
  };

  struct Page {
    static constexpr std::uint64_t length = 256;

    SpinLock lock;
    std::array<Cell, length> cells;
  };

  /// Safe from any thread.
  Page& page(std::uint64_t number) {
    Shard& shard = shards_[number % shards_.size()];
    const std::scoped_lock lock(shard.mutex);
    return shard.pages[number];
  }

  void clear() {
    for (Shard& shard : shards_) shard.pages.clear();
  }

private:
  struct Shard {
    std::mutex mutex;
    std::unordered_map<std::uint64_t, Page> pages;
  };

  std::array<Shard, 61> shards_;
};

} // namespace specfold::runtime
