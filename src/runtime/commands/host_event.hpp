#pragma once

#include "backends/commands.hpp"
#include "support/fork.hpp"

#include <atomic>
#include <condition_variable>

namespace specfold::runtime {

/// An event that code on the host ends. In a forked child, one that had not ended has failed.
class HostEvent final : public backend::Event {
public:
  enum class EndedBy : std::uint8_t { runtime, user };

  explicit HostEvent(EndedBy ended_by = EndedBy::runtime);

  /// The event whose task the calling thread is running, if any.
  static const HostEvent* of_running_task();

  /// Ends the event with what `task` throws.
  void run(const std::function<void()>& task);
  /// False if it had already ended.
  bool end(std::exception_ptr failure = nullptr);
  bool awaits_user() const { return ended_by_ == EndedBy::user && !known_ended(); }

  bool wait(backend::Timeout timeout) override;
  bool known_ended() const noexcept override { return ended_ || is_inherited(); }
  bool started() override { return started_; }
  void notify(std::function<void()> listener) override;
  void notify_start(std::function<void()> listener) override;
  std::exception_ptr failure() override;
  EventTimes times() override { return times_; }

private:
  bool is_inherited() const noexcept { return generation_ != process_generation(); }

  const EndedBy ended_by_;
  const unsigned generation_ = process_generation();
  std::atomic<bool> started_;
  std::atomic<bool> ended_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::function<void()>> start_listeners_;
  std::vector<std::function<void()>> listeners_;
  std::exception_ptr failure_;
  EventTimes times_;
};

} // namespace specfold::runtime
