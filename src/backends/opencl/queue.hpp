#pragma once

#include "backends/backend.hpp"
#include "backends/opencl/context.hpp"

namespace specfold::backend::opencl {

std::unique_ptr<Queue> make_queue(const Context& context, bool profiling);

} // namespace specfold::backend::opencl
