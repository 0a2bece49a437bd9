#pragma once

#include "runtime/launch/kernel.hpp"

namespace specfold::runtime {

/// A checked range and its group size.
struct Geometry {
  backend::Extents global{1, 1, 1};
  backend::Extents group{1, 1, 1};
  backend::Extents offset{};
  unsigned dimensions = 1;
  bool ragged = false;      ///< `group` need not divide `global`.
  bool may_regroup = false; ///< The caller gave no group size, and any other would do as well.

  bool empty() const { return global[0] == 0 || global[1] == 0 || global[2] == 0; }
  std::uint64_t group_items() const { return group[0] * group[1] * group[2]; }
  /// Those that depend on the range alone.
  codegen::LaunchFacts facts() const;
  /// The launch fact of that name, for the arguments in `block`.
  bool covers_first_range(const KernelInfo& kernel, const std::byte* block) const;
};

/// Groups have at most `max_group_size` work-items. Throws `errc::nd_range`.
Geometry plan_geometry(const NdRange& range, const FrozenKernel& kernel,
                       const backend::Device& device, std::size_t max_group_size);

} // namespace specfold::runtime
