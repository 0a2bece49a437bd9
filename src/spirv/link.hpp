#pragma once

#include "spirv/module.hpp"

#include <map>

namespace specfold::spirv {

/// The new SpecId of each that changes.
using SpecIdChanges = std::map<std::uint32_t, std::uint32_t>;

/// One module with all that `modules` hold, but for debug information that none asks to keep. An
/// import that none of them defines stays an import. `spec_ids` has an entry for each module.
/// Throws `errc::build` with the name of a symbol or kernel that clashes.
///
/// SPIRV-Tools has a linker, but it wants one version of SPIR-V in all modules and one type behind
/// each pointer, which the modules of two compilers seldom have.
Module link(std::span<const Module> modules, std::span<const SpecIdChanges> spec_ids);

} // namespace specfold::spirv
