#pragma once

#include "specfold/event.hpp"
#include "specfold/kernel.hpp"
#include "specfold/value.hpp"

#include <optional>

namespace specfold {

namespace runtime {
class QueueState;
} // namespace runtime

struct QueueOptions {
  bool profiling = false; ///< Gives events their times.
  /// A `CUstream` to submit to in place of a new one. The caller keeps it alive.
  std::optional<std::uintptr_t> cuda_stream{};
};

/// Events, of any queue, that a command waits for.
using After = std::span<const Event>;

/// Runs commands in order and does not block. A command keeps its kernel and `Memory` alive.
/// A refused command changes nothing. Safe to use from many threads; when its last handle goes,
/// a queue waits for its commands.
class SPECFOLD_API Queue {
public:
  explicit Queue(const Device& device = Device(), const QueueOptions& options = {});
  explicit Queue(std::string_view selector, const QueueOptions& options = {})
      : Queue(Device(selector), options) {}

  const Device& device() const noexcept;
  const QueueOptions& options() const noexcept;
  /// The `CUstream` or `cl_command_queue`; zero on the CPU.
  std::uintptr_t native_handle() const noexcept;

  Memory allocate(std::size_t bytes, MemoryKind kind = MemoryKind::device) const {
    return {device(), bytes, kind};
  }

  /// The two must have one size and must not overlap.
  Event copy(const Memory& to, const Memory& from, After after = {}) const;
  /// Host bytes must stay valid and untouched until the event completes.
  Event copy(const Memory& to, std::span<const std::byte> from, After after = {}) const;
  Event copy(std::span<std::byte> to, const Memory& from, After after = {}) const;

  /// Writes `count` copies of `pattern`, which has any length, from the start of `to`.
  Event fill_bytes(const Memory& to, std::span<const std::byte> pattern, std::size_t count,
                   After after = {}) const;

  template <class Pattern>
    requires(std::is_trivially_copyable_v<Pattern> &&
             !std::is_convertible_v<Pattern, std::span<const std::byte>>)
  Event fill(const Memory& to, const Pattern& pattern, std::size_t count, After after = {}) const {
    return fill_bytes(to, std::as_bytes(std::span(&pattern, 1)), count, after);
  }

  /// Checks `arguments` against the kernel's parameters and copies them before it returns.
  Event submit(const Kernel& kernel, const NdRange& range, std::span<const Value> arguments,
               After after = {}) const;

  template <class... Arguments>
  Event launch(const Kernel& kernel, const NdRange& range, const Arguments&... arguments) const {
    const std::array<Value, sizeof...(Arguments)> values{Value(arguments)...};
    return submit(kernel, range, values);
  }

  /// Checks and compiles as `submit` would, and runs nothing.
  void prepare(const Kernel& kernel, const NdRange& range, std::span<const Value> arguments) const;

  /// Completes when `after` and all earlier commands have.
  Event barrier(After after = {}) const;

  /// Throws the first failure among the commands since the last wait.
  void wait() const;
  /// As `wait`, but gives up and returns false after `timeout`.
  bool wait_for(std::chrono::nanoseconds timeout) const;

  bool operator==(const Queue&) const = default;

private:
  friend detail::Access;

  std::shared_ptr<runtime::QueueState> impl_;
};

} // namespace specfold
