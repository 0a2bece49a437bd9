#pragma once

// What can be told of a kernel's control flow without compiling it.

#include "spirv/module.hpp"

namespace specfold::spirv {

/// Errs towards yes.
bool has_loops(const Module& module);

/// Whether it reads memory in a way that lets it wait for others, or see in what order they ran.
bool polls_memory(const Module& module);

} // namespace specfold::spirv
