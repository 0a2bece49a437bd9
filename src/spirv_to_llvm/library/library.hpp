#pragma once

// The functions that compilers leave for a device library to define, one family to a file. The
// operands of `op` are the call's arguments.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {

Outcome import_c_library(const Operation& op, llvm::StringRef name);
/// `name` is that of the function for doubles.
Outcome import_c_maths(const Operation& op, llvm::StringRef name);
Outcome import_complex(const Operation& op, llvm::StringRef name);
Outcome import_opencl_c(const Operation& op, llvm::StringRef symbol);
Outcome import_bfloat_conversion(const Operation& op, llvm::StringRef name);

// Intel's maths functions, which follow CUDA's. `name` lacks the prefix "__imf_".
Outcome import_intel_conversion(const Operation& op, llvm::StringRef name);
Outcome import_intel_integer(const Operation& op, llvm::StringRef name);
Outcome import_intel_rounded(const Operation& op, llvm::StringRef name);
Outcome import_intel_maths(const Operation& op, llvm::StringRef name);

/// Removes a suffix such as "_rd" from `name`.
std::optional<spv::FPRoundingMode> take_intel_rounding(llvm::StringRef& name);

} // namespace specfold::spirv_to_llvm
