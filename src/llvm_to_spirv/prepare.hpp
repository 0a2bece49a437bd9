#pragma once

namespace llvm {
class Function;
class GlobalVariable;
class Module;
} // namespace llvm

namespace specfold::llvm_to_spirv {

/// Moves variables of the generic address space, such as DPC++'s strings, to global memory.
void place_generic_variables(llvm::Module& module);

/// Rewrites what has no counterpart in SPIR-V. Afterwards every block is reachable, an address
/// computation has one index, and a phi takes its pointers and constant expressions from bitcasts.
void prepare_for_spirv(llvm::Function& function);

/// An instruction has under 65,536 words, so a longer array becomes a struct of shorter ones.
void split_long_table(llvm::GlobalVariable& variable);

} // namespace specfold::llvm_to_spirv
