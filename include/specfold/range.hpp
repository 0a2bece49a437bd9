#pragma once

#include "specfold/export.h"

#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>

namespace specfold {

/// Up to three extents or offsets in SPIR-V order: entry 0 is x. An empty range means "not given".
class SPECFOLD_API Range {
public:
  Range() = default;
  /// Both throw `errc::nd_range` for more than three entries.
  Range(std::initializer_list<std::size_t> entries);
  explicit Range(std::span<const std::size_t> entries);

  std::size_t dimensions() const noexcept { return dimensions_; }
  std::size_t operator[](std::size_t dimension) const noexcept { return entries_[dimension]; }

private:
  std::array<std::size_t, 3> entries_{};
  std::size_t dimensions_ = 0;
};

/// Without `local`, any `global` works and exactly that many work-items run.
struct NdRange {
  Range global;
  Range local{};
  Range offset{};
};

} // namespace specfold
