#pragma once

#include "frontend/sycl/descriptors.hpp"
#include "frontend/unit.hpp"

namespace specfold::frontend {

/// For a SYCL module with native or emulated constants, and the descriptions that `file` gives of
/// them. One that the module never reads is an error if `all_are_read`, and is dropped if not.
Unit make_unit(spirv::Module module, std::vector<DescribedConstant> constants,
               std::string_view file, bool all_are_read = true);

} // namespace specfold::frontend
