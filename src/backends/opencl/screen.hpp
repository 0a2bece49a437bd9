#pragma once

#include "codegen/common/request.hpp"
#include "specfold/device.hpp"

namespace specfold::backend::opencl {

/// Drivers tend to end the process on a module that they cannot read. So this first throws, naming
/// the cause, for what our own devices would refuse and for what `device` lacks.
void screen(const codegen::Request& request, const DeviceInfo& device);

} // namespace specfold::backend::opencl
