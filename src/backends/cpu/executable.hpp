#pragma once

#include "backends/backend.hpp"
#include "codegen/cpu/compile.hpp"

#include <atomic>

namespace specfold::backend::cpu {

/// Code in the form that `CpuExecutable` takes.
Bytes compile_kernel(const codegen::Request& request, const codegen::cpu::Target& target);

/// A loaded kernel, and a memory of how long its launches take.
class CpuExecutable final : public Executable {
public:
  /// Launches that should take about as long as each other have the same signature.
  using Signature = std::uint64_t;

  CpuExecutable(const KernelInfo& kernel, std::span<const std::byte> serialized);

  const KernelReport& report() const override { return report_; }

  Signature signature(const Launch& launch) const;
  std::optional<std::chrono::nanoseconds> expected_time(Signature signature) const;
  void record_time(Signature signature, std::chrono::nanoseconds time) const;

private:
  friend class KernelRun;

  struct Timing {
    std::uint32_t tag : 24;
    std::uint32_t launches : 8;
    std::uint32_t nanoseconds;
  };

  std::string name_;
  std::shared_ptr<void> entry_;
  codegen::cpu::Footprint footprint_;
  KernelReport report_;
  bool polls_memory_ = false; ///< Then the past says nothing of how long a launch will take.
  std::vector<Leaf> numbers_; ///< The scalars of the argument block that are not pointers.
  mutable std::array<std::atomic<Timing>, 16> timings_{};
};

/// One launch, ready to run on any threads.
class KernelRun : codegen::cpu::LaunchContext {
public:
  /// `arguments` must outlive this object.
  KernelRun(const Launch& launch, const std::byte* arguments);

  std::uint64_t groups() const { return group_count[0] * group_count[1] * group_count[2]; }
  /// Throws `errc::kernel` for a failed assertion, and `errc::memory_allocation`.
  void run(std::uint64_t first_group, std::uint64_t end_group) const;
  /// For a thread that has run its last groups of a launch.
  static void trim_scratch() noexcept;

private:
  const CpuExecutable& executable_;
  const std::byte* arguments_;
  std::size_t scratch_bytes_;
  std::size_t local_argument_bytes_;
};

} // namespace specfold::backend::cpu
