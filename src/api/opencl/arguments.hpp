#pragma once

#include "specfold/value.hpp"

#include <memory>
#include <variant>
#include <vector>

namespace specfold::icd {

/// Nothing yet, a buffer, an image, or anything else. A `Pointer` is looked up at the launch.
using Argument =
    std::variant<std::monostate, std::weak_ptr<const Memory>, std::weak_ptr<const Image>, Value>;

/// A kernel's arguments as the runtime takes them, for the length of one call. Its storage passes
/// to the thread's next, so that a launch need not allocate.
class BoundArguments {
public:
  /// Refuses an argument that is not set, or whose buffer is gone.
  explicit BoundArguments(std::span<const Argument> arguments);
  ~BoundArguments();
  BoundArguments(const BoundArguments&) = delete;
  BoundArguments& operator=(const BoundArguments&) = delete;

  std::span<const Value> values() const { return std::span(values_).first(count_); }

private:
  std::vector<Value> values_;
  std::size_t count_;
};

/// The sum of the sizes of the local arguments.
std::size_t local_bytes(std::span<const Argument> arguments);

} // namespace specfold::icd
