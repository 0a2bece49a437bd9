#pragma once

// Where OpenCL C leaves a value open, clang's IR has poison or undefined behaviour. These rewrite
// it so that LLVM's passes conclude nothing from that. The SPIR-V that is written afterwards has
// the plain instructions again, whose meaning is OpenCL's.

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// Conversions, vector indices, bit counts, unset variables and what clang has folded to poison.
void define_open_values(llvm::Module& module);

/// Turns each integer division that could be by zero, or overflow, into a call of a pure function.
void hide_divisions(llvm::Module& module);
enum class Divisions { safe, all };
void restore_divisions(llvm::Module& module, Divisions which);

/// Drops the promises that no float is a NaN or infinite. Returns whether any instruction had all
/// of the fast-math flags, which SPIR-V can only give together.
bool hide_finiteness(llvm::Module& module);
void restore_fast_math(llvm::Module& module);

} // namespace specfold::frontend
