#pragma once

#include "backends/cpu/scheduler.hpp"

namespace specfold::backend::cpu {

std::shared_ptr<Command> make_fill(void* to, std::size_t bytes, std::span<const std::byte> pattern);
std::shared_ptr<Command> make_copy(void* to, const void* from, std::size_t bytes);

} // namespace specfold::backend::cpu
