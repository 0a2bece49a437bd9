#pragma once

#include "codegen/checks/abi.hpp"
#include "runtime/launch/kernel.hpp"

namespace specfold::runtime {

/// The regions of a checked launch's table: one for each parameter, and then the map of addresses.
/// `block` holds the packed `arguments`.
std::vector<codegen::checks::Region>
find_regions(const FrozenKernel& kernel, std::span<const Value> arguments, const std::byte* block);

} // namespace specfold::runtime
