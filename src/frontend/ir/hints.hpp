#pragma once

#include <string>

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::frontend {

/// As OpenCL C writes them: "work_group_size_hint(8,1,1) vec_type_hint(float4)".
std::string spell_hints(const llvm::Function& kernel);

} // namespace specfold::frontend
