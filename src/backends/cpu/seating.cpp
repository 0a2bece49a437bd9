#include "backends/cpu/seating.hpp"

#include <sched.h>

#include <algorithm>
#include <span>

namespace specfold::backend::cpu {
namespace {

void move_off(std::span<const std::atomic<int>> taken) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t vacant = allowed;
  for (const std::atomic<int>& core : taken) CPU_CLR(core.load(std::memory_order_relaxed), &vacant);
  if (CPU_COUNT(&vacant) != 0 && sched_setaffinity(0, sizeof vacant, &vacant) == 0)
    sched_setaffinity(0, sizeof allowed, &allowed);
}

} // namespace

void Seating::take(unsigned seat) {
  int core = sched_getcpu();
  const auto is_here = [&](const auto& other) {
    return other.load(std::memory_order_relaxed) == core;
  };
  if (std::ranges::any_of(std::span(cores_).first(seat), is_here)) {
    cores_[seat].store(core, std::memory_order_relaxed);
    move_off(cores_);
    core = sched_getcpu();
  }
  // The others read this line, so it is written only when it changes.
  if (!is_here(cores_[seat])) cores_[seat].store(core, std::memory_order_relaxed);
}

} // namespace specfold::backend::cpu
