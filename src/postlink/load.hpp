#pragma once

#include "image/image.hpp"
#include "image/properties.hpp"

namespace specfold::postlink {

bool is_bitcode(std::span<const std::byte> bytes);

/// The images of LLVM bitcode or text, from before post-link or after. A kernel that has no SPIR-V
/// form gets an image of its own, which says why when the kernel is needed.
std::vector<image::Image> load_ir(std::span<const std::byte> bytes, std::string_view name,
                                  const image::Properties* properties);

} // namespace specfold::postlink
