#pragma once

#include "backends/backend.hpp"

namespace specfold::backend::cpu {

std::unique_ptr<Queue> make_queue(const QueueOptions& options);

} // namespace specfold::backend::cpu
