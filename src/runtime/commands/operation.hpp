#pragma once

#include "backends/commands.hpp"

#include <variant>

namespace specfold::runtime {

/// An operation that does nothing.
struct Mark {};

/// Several steps that count as one command, which ends with the event that it gives. It owns all
/// that it needs.
using Sequence = std::function<backend::EventPtr(backend::Queue&)>;

/// What a command asks of a device. It borrows its arguments or pattern from the caller.
using Operation = std::variant<Mark, backend::Launch, backend::Fill, backend::Copy, Sequence>;

inline backend::EventPtr send(const Operation& operation, backend::Queue& queue) {
  if (const auto* launch = std::get_if<backend::Launch>(&operation)) return queue.launch(*launch);
  if (const auto* fill = std::get_if<backend::Fill>(&operation)) return queue.fill(*fill);
  if (const auto* copy = std::get_if<backend::Copy>(&operation)) return queue.copy(*copy);
  if (const auto* sequence = std::get_if<Sequence>(&operation)) return (*sequence)(queue);
  return queue.mark();
}

/// An operation with its own copy of what it borrowed.
class KeptOperation {
public:
  explicit KeptOperation(const Operation& operation) : operation_(operation) {
    if (const auto* borrowed = borrowed_by(operation_))
      bytes_.assign(borrowed->begin(), borrowed->end());
    // The dispatcher may submit it, and must never be held up by a kernel.
    if (auto* launch = std::get_if<backend::Launch>(&operation_)) launch->submitter_may_run = false;
  }

  /// Valid while this object lives and stays where it is.
  const Operation& get() {
    if (auto* borrowed = borrowed_by(operation_)) *borrowed = bytes_;
    return operation_;
  }

private:
  static std::span<const std::byte>* borrowed_by(Operation& operation) {
    if (auto* launch = std::get_if<backend::Launch>(&operation)) return &launch->arguments;
    if (auto* fill = std::get_if<backend::Fill>(&operation)) return &fill->pattern;
    return nullptr;
  }

  Operation operation_;
  std::vector<std::byte> bytes_;
};

} // namespace specfold::runtime
