#pragma once

#include "runtime/variants/contest.hpp"

namespace specfold::runtime {

/// A kernel's code for some launch facts, made when it is first needed. Safe from any thread.
class Specialization {
public:
  explicit Specialization(Contest::Subject subject) : subject_(std::move(subject)) {}

  bool has_contest() const { return ready_.load(std::memory_order_acquire) != nullptr; }
  /// Waits for the first code, or compiles it. The result lives as long as this object.
  Contest& contest() {
    Contest* ready = ready_.load(std::memory_order_acquire);
    return ready != nullptr ? *ready : open_contest();
  }

  /// For the very first launch: starts on the first code in the background, and meanwhile makes
  /// code that serves `launch` alone and lives as long as this object. Null where that gains
  /// nothing.
  const backend::Executable* draft(const backend::Launch& launch);

private:
  Contest& open_contest();

  const Contest::Subject subject_;

  std::atomic<bool> is_started_; ///< On the first code. Only the thread that sets it makes a draft.
  std::atomic<bool> is_shared_with_background_;
  Code draft_;

  ForkSafeMutex mutex_;
  std::unique_ptr<Contest> contest_;
  std::atomic<Contest*> ready_;
};

/// Throws the current exception again, with the names of the kernel and the device.
[[noreturn]] void fail_to_build(const KernelInfo& kernel, const DeviceInfo& device);

} // namespace specfold::runtime
