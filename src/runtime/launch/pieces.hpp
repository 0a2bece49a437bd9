#pragma once

// Launches whose group size does not divide their range; see spirv/pieces.hpp.

#include "runtime/launch/kernel.hpp"
#include "specfold/value.hpp"

namespace specfold::runtime {

struct Piece {
  Kernel kernel;
  NdRange range;
  std::vector<Value> arguments;
};

/// Whether the kernel allows such groups, and the range has some.
bool has_partial_groups(const SpecializedKernel& kernel, const NdRange& range);

/// From one to eight launches that together run the range. Throws `errc::nd_range`.
std::vector<Piece> cut_into_pieces(const Kernel& kernel, const NdRange& range,
                                   std::span<const Value> arguments);

} // namespace specfold::runtime
