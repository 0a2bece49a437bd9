#pragma once

// Memory that the pool did not allocate.

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"

namespace specfold::backend::cuda {

/// As `Device::borrow`.
Loan describe_foreign(Context& context, std::span<const std::byte> bytes);

/// As `Device::pin`. Bytes inside a registered range share its registration.
std::shared_ptr<const void> register_host(Context& context, std::span<const std::byte> bytes,
                                          MemoryAccess access);

} // namespace specfold::backend::cuda
