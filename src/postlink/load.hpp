#pragma once

#include "image/image.hpp"
#include "image/properties.hpp"
#include "postlink/emit/emit.hpp"

namespace specfold::postlink {

bool is_bitcode(std::span<const std::byte> bytes);

/// The images of LLVM bitcode or text, from before post-link or after. A kernel that has no SPIR-V
/// form gets an image of its own, which says why when the kernel is needed.
std::vector<image::Image> load_ir(std::span<const std::byte> bytes, std::string_view name,
                                  const image::Properties* properties);

/// The SPIR-V of what clang makes of OpenCL C for `spir64`.
Emitted emit_opencl_c(std::span<const std::byte> bitcode, std::string_view name);

/// An image that says why its kernel has no SPIR-V form, when the kernel is needed.
image::Image refused_image(const Refusal& refusal);

} // namespace specfold::postlink
