#pragma once

#include "program/kernel_code.hpp"
#include "specfold/kernel.hpp"

namespace specfold::runtime {

// Both throw if the device cannot give the kernel what it requires.

/// Limits that hold for all the code that our compilers can make of a kernel.
KernelLimits derive_limits(const program::KernelCode& kernel, const DeviceInfo& device,
                           unsigned preferred_group_multiple);
/// From what a driver says of its code.
KernelLimits reported_limits(const program::KernelCode& kernel, const DeviceInfo& device,
                             const KernelReport& report);

} // namespace specfold::runtime
