#pragma once

#include "codegen/cpu/maths/lanes.hpp"

namespace specfold::codegen::cpu::maths {

/// Calls SLEEF, and the C library for arguments that SLEEF does not take.
Lanes call_library(llvm::StringRef name, llvm::ArrayRef<Lanes> arguments);

} // namespace specfold::codegen::cpu::maths
