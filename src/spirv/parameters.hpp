#pragma once

#include "spirv/writer.hpp"

namespace specfold::spirv {

/// An integer, or a vector of them.
struct NewParameter {
  Word bits = 32;
  Word components = 1;
};

/// `module` has one kernel, which gets more parameters. Their IDs count from `module.bound()`.
Module append_parameters(const Module& module, std::span<const NewParameter> parameters,
                         const Writer& decorations);

} // namespace specfold::spirv
