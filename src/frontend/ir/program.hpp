#pragma once

// From a module of LLVM IR to SPIR-V that says all that the IR did.

#include "llvm_to_spirv/emit.hpp"

namespace specfold::frontend {

enum class Exports : bool { kernels, all };

/// Hides the functions that nothing outside will ask for, so that the optimizer may drop them.
/// A module without kernels is a library, and exports all whether or not it is `linkable`.
Exports hide_private_functions(llvm::Module& module, bool linkable);

/// As `emit_spirv`, with what that leaves out: constructors, demands, the parameters' declarations
/// and weak linkage.
llvm_to_spirv::Emitted emit_program(llvm::Module& module, Exports exports);

/// Moves the kernels of `refusals` from the module to the list of those refused.
void refuse_kernels(llvm_to_spirv::Emitted& emitted, std::vector<llvm_to_spirv::Refusal> refusals);

} // namespace specfold::frontend
