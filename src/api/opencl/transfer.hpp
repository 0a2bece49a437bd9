#pragma once

// What the commands on buffers share with those on shared virtual memory.

#include "api/opencl/command.hpp"

namespace specfold::icd {

/// Checks the pattern and its alignment with `start`, which is an offset or an address.
specfold::Event fill(Queue& queue, const Memory& to, std::uintptr_t start, const void* pattern,
                     std::size_t pattern_size, After after);

void check_migration_flags(cl_mem_migration_flags flags);
void check_map_flags(cl_map_flags flags);

} // namespace specfold::icd
