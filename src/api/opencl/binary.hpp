#pragma once

#include "api/opencl/cl.hpp"
#include "specfold/bundle.hpp"

namespace specfold::icd {

/// Compiled code, which is the same for every device.
struct Binary {
  InputBundle bundle;
  cl_program_binary_type type;
  /// It was compiled for groups that are all of one size. This is not saved.
  bool is_uniform = false;

  /// An executable is a serialized bundle. An object or a library has a line before that.
  Bytes save() const;
  /// Refuses with `CL_INVALID_BINARY`.
  static Binary open(std::span<const std::byte> bytes);
};

} // namespace specfold::icd
