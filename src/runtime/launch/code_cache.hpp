#pragma once

#include "backends/backend.hpp"
#include "cache/key.hpp"

namespace specfold::runtime {

/// Loaded code for `request`, whose module hashes to `digest`. Threads that ask for the same code
/// share one compilation; other compilations run in parallel.
std::shared_ptr<const backend::Executable>
find_or_compile(backend::Device& device, const codegen::Request& request, const cache::Key& digest);

} // namespace specfold::runtime
