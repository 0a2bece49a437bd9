#pragma once

// A range whose last groups are smaller runs as several launches, its *pieces*, each with groups of
// one size. The kernel of a piece is told of the whole range through extra parameters.

#include "spirv/module.hpp"

#include <array>

namespace specfold::spirv {

/// Each is a vector of three 64-bit integers, and is decorated as the built-in whose value it
/// gives. `WorkgroupId` is that of the piece's first group.
constexpr std::array piece_parameters{spv::BuiltIn::GlobalSize, spv::BuiltIn::GlobalOffset,
                                      spv::BuiltIn::EnqueuedWorkgroupSize,
                                      spv::BuiltIn::NumWorkgroups, spv::BuiltIn::WorkgroupId};

/// Appends `piece_parameters` to the module's one kernel, which then requires no group size.
Module for_pieces(const Module& module);

} // namespace specfold::spirv
