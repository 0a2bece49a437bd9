#pragma once

// Bundles with the same kernels and values in other code.

#include "specfold/bundle.hpp"
#include "support/diagnostics.hpp"

namespace specfold::program {

/// The same kernels and values, in code that keeps what `diagnostics` need of its source.
InputBundle for_inspection(const InputBundle& bundle, const Diagnostics& diagnostics);

} // namespace specfold::program
