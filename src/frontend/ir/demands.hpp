#pragma once

// What LLVM IR can ask for in attributes and metadata, which the SPIR-V writer does not read.

#include "llvm_to_spirv/emit.hpp"
#include "spirv/amend.hpp"

namespace specfold::frontend {

/// Hides each external function or variable that reaches something with a demand that is neither
/// honoured nor known to change no result, and says why.
std::vector<llvm_to_spirv::Refusal> refuse_unmet_demands(llvm::Module& module);

/// The modes of `!spirv.ExecutionMode` that matter, to be judged like those of any SPIR-V.
void carry_execution_modes(const llvm::Module& module, spirv::Amendments& amendments);

} // namespace specfold::frontend
