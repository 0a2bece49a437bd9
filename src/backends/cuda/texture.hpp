#pragma once

#include "backends/backend.hpp"
#include "backends/cuda/context.hpp"

namespace specfold::backend::cuda {

/// As `Device::make_texture`. `context` is that of `device`.
std::shared_ptr<const Texture> create_texture(const Device& device, Context& context,
                                              const Plane& plane);

} // namespace specfold::backend::cuda
