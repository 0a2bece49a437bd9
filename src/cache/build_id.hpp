#pragma once

#include <cstddef>
#include <span>

namespace specfold::cache {

/// The linker's hash of the file that holds this code, and so of our LLVM too. Empty if it has
/// none.
std::span<const std::byte> build_id();

} // namespace specfold::cache
