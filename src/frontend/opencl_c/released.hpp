#pragma once

#include "frontend/opencl_c/run_clang.hpp"
#include "spirv/module.hpp"

namespace specfold::frontend {

/// The very bytes that specfold 0.1 made of a source, with clang's own macros and optimizer. Its
/// tuning results know a kernel by their hash, and that is their only use: never run them.
/// Throws if that version could not compile the source.
spirv::Module compile_as_released(const SourceJob& job);

} // namespace specfold::frontend
