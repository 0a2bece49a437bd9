#pragma once

#include <llvm/ADT/StringRef.h>

namespace specfold::spirv_to_llvm {

/// Where a module keeps its lines, this metadata is on the allocas and globals that it declares:
/// the variable's ID as an i32, then its `DILocalVariable` if a debugger can show it.
inline constexpr llvm::StringLiteral variable_mark = "specfold.variable";

} // namespace specfold::spirv_to_llvm
