#pragma once

#include "spirv/reach.hpp"
#include "spirv/writer.hpp"

namespace specfold::spirv {

/// Writes the module's capabilities and extensions, less those that `reach` is known not to need:
/// a driver refuses a module that declares doubles or images, used or not, on a device without.
void write_capabilities(const Module& module, const Reach& reach, Writer& out);

} // namespace specfold::spirv
