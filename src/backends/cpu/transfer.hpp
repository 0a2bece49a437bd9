#pragma once

#include "backends/cpu/scheduler.hpp"

namespace specfold::backend::cpu {

std::shared_ptr<Command> make_fill(const Fill& fill);
std::shared_ptr<Command> make_copy(const Copy& copy);

} // namespace specfold::backend::cpu
