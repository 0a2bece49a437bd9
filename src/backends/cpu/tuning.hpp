#pragma once

#include "codegen/cpu/tuning.hpp"

namespace specfold::backend::cpu {

namespace tuning = codegen::cpu::tuning;

} // namespace specfold::backend::cpu
