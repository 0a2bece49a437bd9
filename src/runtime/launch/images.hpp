#pragma once

#include "runtime/launch/kernel.hpp"

namespace specfold::runtime {

/// The kernel that is compiled for these arguments' formats and samplers. Wrong arguments are left
/// for `pack_arguments` to refuse.
SpecializedKernel& kernel_for_images(SpecializedKernel& kernel, std::span<const Value> arguments);

// Both throw `errc::invalid` with the cause.
const Image& checked_image(const Parameter& parameter, const Value& value, const Device& device);
void check_sampler(const Value& value);

/// Fills the hidden parameters of images that have been checked.
void describe_images(const FrozenKernel& kernel, std::span<const Value> arguments,
                     std::byte* block);

} // namespace specfold::runtime
