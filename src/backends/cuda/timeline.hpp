#pragma once

#include "backends/commands.hpp"
#include "backends/cuda/context.hpp"

#include <deque>
#include <map>

namespace specfold::backend::cuda {

/// How far one stream has got. Commands are numbered from 1. Recording an event costs about as much
/// as a launch, so one is recorded only when a question cannot be answered without it.
/// Safe from any thread.
class Timeline {
public:
  using Serial = std::uint64_t;

  /// Borrows `stream`, or else makes one.
  Timeline(Context& context, std::optional<std::uintptr_t> stream);
  ~Timeline();

  Context& context() const { return context_; }
  CUstream stream() const { return stream_; }

  /// Comes before anything is put on the stream. The context is current.
  void prepare() {
    if (is_per_thread()) take_over_from_other_thread();
  }
  /// Numbers all that has been put on the stream since the last call.
  Serial advance();
  /// The queue is idle and gone, and a borrowed stream may go too.
  void close();

  /// Completes no earlier than `serial`. Null when that is known to have ended, and when the stream
  /// would have to be marked while it is being captured.
  Marker marker(Serial serial);

  bool known_ended(Serial serial) const { return serial <= ended_.load(std::memory_order_acquire); }
  /// False when the time ran out.
  bool wait(Serial serial, Timeout timeout);
  /// Whether all before `serial` is seen to have ended.
  bool has_reached(Serial serial);
  /// The device's fault, unless `serial` was seen to end before it.
  std::exception_ptr fault(Serial serial);

  /// `listener` is called by whichever thread learns that `serial` has ended.
  void listen(Serial serial, std::function<void()> listener);
  /// Asks the driver on the listeners' behalf. False when none is left.
  bool serve_listeners();

private:
  enum class Answer : std::uint8_t { ended, not_yet, cannot_ask };
  using Marked = std::pair<Serial, Marker>;

  /// That handle stands for another stream on each thread.
  bool is_per_thread() const {
    return reinterpret_cast<std::uintptr_t>(stream_) == per_thread_stream;
  }
  void take_over_from_other_thread();
  const Marked* find_or_record(Serial serial);
  Answer poll(Serial serial);
  void retire(Serial serial, const std::exception_ptr& fault = nullptr);

  Context& context_;
  CUstream stream_;
  const bool owns_stream_; ///< If not, asking the stream would take in the work of others.
  const unsigned generation_ = process_generation();
  std::atomic<Serial> ended_ = 0;
  std::atomic<Serial> last_before_fault_ = UINT64_MAX;

  std::mutex mutex_;
  Serial submitted_ = 0;
  std::deque<Marked> markers_;
  std::multimap<Serial, std::function<void()>> listeners_;
  std::exception_ptr fault_;
};

} // namespace specfold::backend::cuda
