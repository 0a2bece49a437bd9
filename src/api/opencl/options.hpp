#pragma once

// The options that mean something to the driver itself. The compiler reads the rest.

#include "api/opencl/cl.hpp"

#include <string>

namespace specfold::icd {

/// Whether a local size must divide the global size. Source is OpenCL C 1.2 unless they say so.
bool asks_for_uniform_groups(const std::string& options, bool is_source);

bool asks_for_correct_rounding(const std::string& options);

/// An executable or a library. Refuses what is not an option of the linker.
cl_program_binary_type link_result(const std::string& options);

} // namespace specfold::icd
