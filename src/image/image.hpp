#pragma once

#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

namespace specfold::image {

/// A SPIR-V module and its table of constants. Whatever form it came in, each leaf of each constant
/// is one SpecId of `module`, and the kernels take no buffer of emulated constants.
struct Image {
  spirv::Module module;
  std::vector<KernelInfo> kernels; ///< In the order of `module.entry_points()`.
  /// Constants of two images are the same one when their raw names are equal and not empty.
  std::vector<ConstantInfo> constants;
  bool was_emulated = false;
};

/// For a module that comes without a property file.
Image make_image(spirv::Module module);

} // namespace specfold::image
