#include "api/opencl/object.hpp"

#include "api/opencl/entry.hpp"

#include <pthread.h>

#include <array>
#include <cstdint>
#include <mutex>

namespace specfold::icd {
namespace {

struct Slot {
  const cl_icd_dispatch* dispatch = nullptr; ///< First, where loaders look for it.
  std::atomic<Object*> object = nullptr;
  Slot* next_free = nullptr;
};

/// Each block is twice as long as the last. The slot that has been free for longest is used next,
/// so that a stale handle stays wrong for a while.
class Slots {
public:
  Slot* find(const void* handle) const noexcept {
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      Slot* block = blocks_[index].load(std::memory_order_acquire);
      if (block == nullptr) break;
      const std::uintptr_t offset =
          reinterpret_cast<std::uintptr_t>(handle) - reinterpret_cast<std::uintptr_t>(block);
      if (offset < length_of(index) * sizeof(Slot) && offset % sizeof(Slot) == 0)
        return block + (offset / sizeof(Slot));
    }
    return nullptr;
  }

  Slot* take(Object& object) {
    const std::scoped_lock lock(mutex);
    if (free_count_ <= resting_slots) grow();
    --free_count_;
    Slot* slot = std::exchange(first_free_, first_free_->next_free);
    slot->object.store(&object, std::memory_order_release);
    return slot;
  }

  void give_back(Slot& slot) noexcept {
    slot.object.store(nullptr, std::memory_order_release);
    const std::scoped_lock lock(mutex);
    append(slot);
  }

  std::mutex mutex;

private:
  static constexpr std::size_t resting_slots = 512;
  static constexpr std::size_t length_of(std::size_t block) { return 2 * resting_slots << block; }

  void append(Slot& slot) noexcept {
    (free_count_++ == 0 ? first_free_ : last_free_->next_free) = &slot;
    last_free_ = &slot;
  }

  void grow() {
    if (block_count_ == blocks_.size()) throw std::bad_alloc();
    const std::span block(new Slot[length_of(block_count_)], length_of(block_count_));
    for (Slot& slot : block) {
      slot.dispatch = &dispatch_table();
      append(slot);
    }
    blocks_[block_count_++].store(block.data(), std::memory_order_release);
  }

  std::array<std::atomic<Slot*>, 24> blocks_{};
  std::size_t block_count_ = 0;
  Slot* first_free_ = nullptr;
  Slot* last_free_ = nullptr;
  std::size_t free_count_ = 0;
};

constinit Slots slots;

// A forked child must find the table unlocked.
[[maybe_unused]] const int fork_handlers = pthread_atfork(
    [] { slots.mutex.lock(); }, [] { slots.mutex.unlock(); }, [] { slots.mutex.unlock(); });

} // namespace

Object::Object(cl_int kind) : kind_(kind) { slot_ = slots.take(*this); }

Object::~Object() { slots.give_back(*static_cast<Slot*>(slot_)); }

Object* Object::at(const void* handle) noexcept {
  const Slot* slot = slots.find(handle);
  return slot != nullptr ? slot->object.load(std::memory_order_acquire) : nullptr;
}

void Object::retain() noexcept {
  hold();
  retained_.fetch_add(1, std::memory_order_relaxed);
}

void Object::release() {
  cl_uint count = reference_count();
  do {
    require(count != 0, kind_, "the object has been released as often as it was retained");
  } while (!retained_.compare_exchange_weak(count, count - 1, std::memory_order_relaxed));
  drop();
}

void Object::drop() noexcept {
  if (held_.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
  // The destructor calls the application back, which must not revive the object.
  static_cast<Slot*>(slot_)->object.store(nullptr, std::memory_order_release);
  delete this;
}

} // namespace specfold::icd
