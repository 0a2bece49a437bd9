#pragma once

#include "runtime/commands/operation.hpp"
#include "runtime/launch/kernel.hpp"

namespace specfold::runtime {

/// `options`, with the checks that `device` is to make, and nothing that would get in their way or
/// a debugger's. Throws `errc::feature_not_supported` for a check that the options name and it
/// lacks.
BuildOptions with_diagnostics(BuildOptions options, const DeviceInfo& device);

/// The bundle to build for such options.
InputBundle inspected_bundle(const InputBundle& bundle, const BuildOptions& options);

/// Gives the kernel its table, and fails the command for what it finds.
Sequence checked_launch(SpecializedKernel& kernel, const backend::Launch& launch,
                        std::span<const Value> arguments);

} // namespace specfold::runtime
