#pragma once

// What `specfold exec --profile` learns from the runtime; see support/journal.hpp. Without a
// profile these do nothing.

#include "backends/backend.hpp"
#include "program/kernel_code.hpp"

namespace specfold::runtime {

/// A queue of `device`, whose commands are written down as they end.
std::unique_ptr<backend::Queue> create_recorded_queue(backend::Device& device,
                                                      const QueueOptions& options);

void record_constants(const program::KernelSource& source);

/// For code that has taken from `start` until now to compile, or to load from the disk.
void record_code(const backend::Device& device, const codegen::Request& request,
                 const backend::Executable& code, std::uint64_t start, bool was_compiled);

} // namespace specfold::runtime
