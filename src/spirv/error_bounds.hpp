#pragma once

// SPV_INTEL_fp_max_error, which the oldest supported spirv-headers lacks.

#include "spirv/module.hpp"

#include <optional>

namespace specfold::spirv {

inline constexpr const char* max_error_extension = "SPV_INTEL_fp_max_error";
inline constexpr auto max_error_capability = static_cast<spv::Capability>(6169);
inline constexpr auto max_error_decoration = static_cast<spv::Decoration>(6170);

/// In ULP, if `result` is a division or square root whose bound is met by rounding it correctly.
std::optional<float> allowed_error(const Module& module, Id result);

/// Gives each single-precision division and square root that has no bound the one of OpenCL.
Module with_opencl_error_bounds(const Module& module);

} // namespace specfold::spirv
