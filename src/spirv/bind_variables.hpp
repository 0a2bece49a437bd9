#pragma once

#include "spirv/module.hpp"

#include <map>

namespace specfold::spirv {

/// Gives every function of a one-kernel module a last parameter that points to a block of global
/// memory, and puts each variable in `offsets` at its place in that block.
Module bind_variables(const Module& module, const std::map<Id, std::uint64_t>& offsets);

} // namespace specfold::spirv
