#pragma once

#include "frontend/unit.hpp"

namespace specfold::frontend {

/// A kernel with a `kernel_handler` ends in a parameter for the buffer of emulated constants, even
/// where they are native, unless the optimizer removed it. This removes it where nothing uses it.
void remove_buffer_parameters(Unit& unit);

} // namespace specfold::frontend
