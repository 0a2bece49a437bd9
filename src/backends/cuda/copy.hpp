#pragma once

#include "backends/commands.hpp"
#include "backends/cuda/context.hpp"

namespace specfold::backend::cuda {

/// The context is current.
void enqueue_copy(Context& context, const Copy& copy, CUstream stream);

} // namespace specfold::backend::cuda
