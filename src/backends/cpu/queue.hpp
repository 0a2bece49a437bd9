#pragma once

#include "backends/backend.hpp"

namespace specfold::backend::cpu {

std::unique_ptr<Queue> make_queue(bool profiling);

} // namespace specfold::backend::cpu
