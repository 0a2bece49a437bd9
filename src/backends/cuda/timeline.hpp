#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"

#include <deque>
#include <functional>

namespace specfold::backend::cuda {

/// How far one stream has got. Commands are numbered from 1. Recording an event costs about as much
/// as a launch, so one is recorded only when a question cannot be answered without it.
/// Safe from any thread.
class Timeline {
public:
  using Serial = std::uint64_t;
  /// Called, perhaps more than once, when a command has ended; throws if it failed. It also keeps
  /// alive whatever the command needs.
  using Verdict = std::function<void()>;

  /// Borrows `stream`, or else makes one.
  Timeline(Context& context, std::optional<std::uintptr_t> stream);
  ~Timeline();

  CUstream stream() const { return stream_; }

  /// Numbers all that has been put on the stream since the last call.
  Serial advance(Verdict verdict = {});

  /// Completes no earlier than `serial`; null when that is known to be complete.
  Marker marker(Serial serial);

  bool known_complete(Serial serial) const {
    return serial <= complete_.load(std::memory_order_acquire);
  }
  /// False when the time ran out. Throws the device's fault.
  bool wait(Serial serial, Timeout timeout);
  /// Throws the first verdict against a command since the last call.
  void report_failure();

private:
  template <class T> using Numbered = std::deque<std::pair<Serial, T>>;

  const std::pair<Serial, Marker>& find_or_record(Serial serial);
  bool poll(Serial serial);
  void retire(Serial serial);

  Context& context_;
  CUstream stream_;
  const bool owns_stream_; ///< If not, asking the stream would take in the work of others.
  const unsigned generation_ = process_generation();
  std::atomic<Serial> complete_ = 0;

  std::mutex mutex_;
  Serial submitted_ = 0;
  Numbered<Marker> markers_;
  Numbered<Verdict> verdicts_;
  std::exception_ptr failure_;
};

} // namespace specfold::backend::cuda
