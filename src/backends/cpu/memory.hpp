#pragma once

#include <cstddef>

namespace specfold::backend::cpu {

/// Aligned to 128 bytes. Throws `errc::memory_allocation`.
void* allocate_bytes(std::size_t bytes);
void release_bytes(void* address, std::size_t bytes) noexcept;

} // namespace specfold::backend::cpu
