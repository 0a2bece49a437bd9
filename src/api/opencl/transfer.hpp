#pragma once

// What the commands on buffers share with those on bare pointers.

#include "api/opencl/command.hpp"

namespace specfold::icd {

/// Checks the pattern and its alignment with `start`, which is an offset or an address.
specfold::Event fill(Queue& queue, const Memory& to, std::uintptr_t start, const void* pattern,
                     std::size_t pattern_size, After after);

/// Bytes of an allocation, or else of the host's ordinary memory. `name` is the parameter's.
Memory bytes_at(const void* address, std::size_t size, std::string_view name);
void copy_between_pointers(Queue& queue, const Command& command, cl_bool blocking, void* target,
                           const void* source, std::size_t size);
void fill_at_pointer(Queue& queue, const Command& command, void* start, const void* pattern,
                     std::size_t pattern_size, std::size_t size);

void check_migration_flags(cl_mem_migration_flags flags);
void check_map_flags(cl_map_flags flags);

} // namespace specfold::icd
