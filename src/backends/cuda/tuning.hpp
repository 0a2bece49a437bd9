#pragma once

#include "codegen/nvptx/tuning.hpp"

namespace specfold::backend::cuda {

namespace tuning = codegen::nvptx::tuning;

} // namespace specfold::backend::cuda
