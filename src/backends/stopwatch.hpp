#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

namespace specfold::backend {

/// Carries the time of one launch from its device to whoever asked. Neither side ever waits.
class Stopwatch {
public:
  struct Times {
    std::chrono::nanoseconds elapsed;
    std::chrono::nanoseconds used; ///< Summed over a CPU's threads.
  };
  /// Gives nothing until the launch has ended.
  using Source = std::function<std::optional<Times>()>;

  /// A back end calls one of these, once; or neither, if it cannot time the launch.
  void stop(Times times) {
    connect([times] { return times; });
  }
  void connect(Source source) {
    source_ = std::move(source);
    is_connected_.store(true, std::memory_order_release);
  }

  bool is_connected() const { return is_connected_.load(std::memory_order_acquire); }
  std::optional<Times> read() const { return is_connected() ? source_() : std::nullopt; }

private:
  Source source_;
  std::atomic<bool> is_connected_;
};

} // namespace specfold::backend
