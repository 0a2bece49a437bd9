#include "runtime/memory/quarantine.hpp"

#include "support/diagnostics.hpp"
#include "support/fork.hpp"

#include <atomic>
#include <deque>

namespace specfold::runtime::quarantine {
namespace {

constexpr std::size_t max_held_bytes = std::size_t{256} << 20;
/// A launch that follows stored pointers copies the list.
constexpr std::size_t max_held_allocations = 1024;

bool environment_asks_for_checks() try {
  return Diagnostics::from_environment().checks != Checks::none;
} catch (const Error&) {
  return false; // The first build reports it.
}

struct Ward {
  struct Inmate {
    Bounds bounds;
    std::function<void()> release;
  };

  /// Lets the oldest go until the rest are within these limits.
  void shrink(std::unique_lock<ForkSafeMutex> lock, std::size_t most_bytes, std::size_t most) {
    std::vector<std::function<void()>> due;
    for (; bytes > most_bytes || inmates.size() > most; inmates.pop_front()) {
      bytes -= inmates.front().bounds.size();
      due.push_back(std::move(inmates.front().release));
    }
    lock.unlock();
    for (const auto& release : due) release();
  }

  const bool is_permanent = environment_asks_for_checks();
  std::atomic<bool> is_open = is_permanent;
  ForkSafeMutex mutex;
  std::vector<std::weak_ptr<const void>> reasons;
  std::deque<Inmate> inmates;
  std::size_t bytes = 0;
};

Ward& ward = *new Ward;

} // namespace

void keep_for(std::weak_ptr<const void> reason) {
  const std::scoped_lock lock(ward.mutex);
  ward.reasons.push_back(std::move(reason));
  ward.is_open = true;
}

bool is_open() { return ward.is_open; }

void release_later(const Bounds& bounds, std::function<void()> release) noexcept {
  if (bounds.size() > max_held_bytes) return release();
  std::unique_lock lock(ward.mutex);
  std::erase_if(ward.reasons, [](const auto& reason) { return reason.expired(); });
  ward.is_open = ward.is_permanent || !ward.reasons.empty();
  ward.inmates.push_back({bounds, std::move(release)});
  ward.bytes += bounds.size();
  ward.shrink(std::move(lock), max_held_bytes, ward.is_open ? max_held_allocations : 0);
}

void release_all() { ward.shrink(std::unique_lock(ward.mutex), 0, 0); }

std::vector<Bounds> held() {
  const std::scoped_lock lock(ward.mutex);
  std::vector<Bounds> all;
  all.reserve(ward.inmates.size());
  for (const Ward::Inmate& inmate : ward.inmates) all.push_back(inmate.bounds);
  return all;
}

} // namespace specfold::runtime::quarantine
