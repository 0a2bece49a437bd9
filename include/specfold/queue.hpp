#pragma once

#include "specfold/event.hpp"
#include "specfold/kernel.hpp"
#include "specfold/value.hpp"

#include <optional>

namespace specfold {

namespace runtime {
class Schedule;
} // namespace runtime

struct QueueOptions {
  bool profiling = false; ///< Gives events their times.
  /// A `CUstream` to submit to in place of a new one. The caller keeps it alive.
  std::optional<std::uintptr_t> cuda_stream{};
  /// Commands wait only for their `after` and for barriers, and may run at the same time.
  bool out_of_order = false;
  /// On the CPU, the most threads that work on one command. Zero means all.
  unsigned max_threads = 0;
};

/// The shape of a rectangular copy: `depth` slices of `height` rows of `width` bytes.
struct Box {
  std::size_t width = 0;
  std::size_t height = 1;
  std::size_t depth = 1;
  Pitches to{};
  Pitches from{};
};

enum class MapAccess : std::uint8_t {
  read,
  read_write,
  overwrite, ///< The old bytes are not brought to the host, so all must be written.
};

/// Memory that the host may use from when `ready` is complete until it is unmapped.
class Mapping {
public:
  std::span<std::byte> bytes() const noexcept {
    return {static_cast<std::byte*>(view_.data()), view_.size()};
  }
  /// Of an image's pixels in `bytes`.
  Pitches pitches() const noexcept { return box_.to; }
  const Event& ready() const noexcept { return ready_; }

private:
  friend class Queue;
  Mapping(Memory mapped, Memory view, const Box& box, MapAccess access, Event ready)
      : mapped_(std::move(mapped)), view_(std::move(view)), box_(box), access_(access),
        ready_(std::move(ready)) {}

  Memory mapped_;
  Memory view_; ///< The mapped memory itself, if the host reaches it.
  Box box_;     ///< From the mapped memory to the view.
  MapAccess access_;
  Event ready_;
};

/// Events, of any queue, that a command depends on. If one fails, so does the command, unrun.
using After = std::span<const Event>;

/// Runs commands, in order unless asked otherwise, and does not block. A command keeps its kernel
/// and `Memory` alive. A refused command changes nothing. Safe to use from many threads. When its
/// last handle goes, a queue waits for its commands, unless they wait for a user event.
class SPECFOLD_API Queue {
public:
  explicit Queue(const Device& device = Device(), const QueueOptions& options = {});
  explicit Queue(std::string_view selector, const QueueOptions& options = {})
      : Queue(Device(selector), options) {}

  const Device& device() const noexcept;
  const QueueOptions& options() const noexcept;
  /// The `CUstream` or `cl_command_queue`; zero on the CPU. From here on, an in-order queue counts
  /// its CUDA stream as shared: each command is on it by the time that its call returns.
  std::uintptr_t native_handle() const noexcept;

  Memory allocate(std::size_t bytes, MemoryKind kind = MemoryKind::device) const {
    return {device(), bytes, kind};
  }

  /// The two must have one size and must not overlap.
  Event copy(const Memory& to, const Memory& from, After after = {}) const;
  /// Host bytes must stay valid and untouched until the event completes.
  Event copy(const Memory& to, std::span<const std::byte> from, After after = {}) const;
  Event copy(std::span<std::byte> to, const Memory& from, After after = {}) const;

  /// Rectangular copies, from the first byte of each side. Rows must not overlap.
  Event copy_box(const Memory& to, const Memory& from, const Box& box, After after = {}) const;
  Event copy_box(const Memory& to, std::span<const std::byte> from, const Box& box,
                 After after = {}) const;
  Event copy_box(std::span<std::byte> to, const Memory& from, const Box& box,
                 After after = {}) const;

  /// Brings `memory` to the host, without a copy where the host reaches it.
  Mapping map(const Memory& memory, MapAccess access, After after = {}) const;
  /// Gives the device what the host wrote.
  Event unmap(const Mapping& mapping, After after = {}) const;

  /// Writes `count` copies of `pattern`, which has any length, from the start of `to`.
  Event fill_bytes(const Memory& to, std::span<const std::byte> pattern, std::size_t count,
                   After after = {}) const;

  template <class Pattern>
    requires(std::is_trivially_copyable_v<Pattern> &&
             !std::is_convertible_v<Pattern, std::span<const std::byte>>)
  Event fill(const Memory& to, const Pattern& pattern, std::size_t count, After after = {}) const {
    return fill_bytes(to, std::as_bytes(std::span(&pattern, 1)), count, after);
  }

  // Commands on whole images; `Image::part` gives a region. Host bytes have `pitches`.
  /// The two must have one format and one size, and must not overlap.
  Event copy_image(const Image& to, const Image& from, After after = {}) const;
  Event write_image(const Image& to, std::span<const std::byte> from, Pitches pitches = {},
                    After after = {}) const;
  Event read_image(std::span<std::byte> to, const Image& from, Pitches pitches = {},
                   After after = {}) const;
  Event fill_image(const Image& to, const Color& color, After after = {}) const;
  /// As `map`. What lies between the rows is left alone.
  Mapping map_image(const Image& image, MapAccess access, After after = {}) const;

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

  /// Runs `task` on a thread of ours, as a command. What it throws is the command's failure.
  Event host_task(std::function<void()> task, After after = {}) const;

  /// Ends when `after` and all earlier commands have. Out of order, earlier commands count only if
  /// `after` is empty.
  Event marker(After after = {}) const;
  /// A marker that all later commands wait for.
  Event barrier(After after = {}) const;

  /// Makes later commands wait for the work that a CUDA stream has now, without waiting here.
  void follow_stream(std::uintptr_t cuda_stream) const;
  /// Makes later work on a CUDA stream wait for the commands so far. Out of order, this waits while
  /// any is queued.
  void precede_stream(std::uintptr_t cuda_stream) const;

  /// Throws the first failure among the commands since the last wait.
  void wait() const;
  /// As `wait`, but gives up and returns false after `timeout`.
  bool wait_for(std::chrono::nanoseconds timeout) const;

  bool operator==(const Queue&) const = default;

private:
  friend detail::Access;
  /// `box.from` has the pitches of `memory`.
  Mapping map_box(const Memory& memory, Box box, MapAccess access, After after) const;

  std::shared_ptr<runtime::Schedule> impl_;
};

} // namespace specfold
