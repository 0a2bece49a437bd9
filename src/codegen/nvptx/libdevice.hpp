#pragma once

#include <span>
#include <string_view>

namespace specfold::codegen::nvptx {

/// The bitcode of NVIDIA's maths library, which is read once. Throws `errc::build` with what to
/// install, naming the function that needs it.
std::span<const std::byte> libdevice(std::string_view needed_by);

} // namespace specfold::codegen::nvptx
