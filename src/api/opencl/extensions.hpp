#pragma once

// What every device offers by name.

#include "api/opencl/cl.hpp"

#include <span>
#include <string>

namespace specfold::icd {

using Names = std::span<const cl_name_version>;

Names extensions();
/// The optional features of OpenCL C 3.0.
Names language_features();
Names language_versions();
Names intermediate_languages();

/// As in "cl_khr_fp16 cl_khr_fp64".
std::string spell_names(Names names);
/// As in "SPIR-V_1.0 SPIR-V_1.1".
std::string spell_versions(Names names);

} // namespace specfold::icd
