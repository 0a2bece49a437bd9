#pragma once

// What code generators do with the lines of a module that keeps them. For any other, nothing.

#include <llvm/ADT/Twine.h>

#include <string>

namespace llvm {
class DISubprogram;
class Function;
class Instruction;
class Module;
} // namespace llvm

namespace specfold::codegen {

/// The kernel's, which the translator leaves only in its instructions' lines. Null if none has one.
llvm::DISubprogram* find_subprogram(const llvm::Function& kernel);

/// Tells the kernel's author that the line of `instruction` is slow, and why.
void remark(const llvm::Instruction& instruction, const llvm::Twine& text);
void remark(llvm::Module& module, llvm::StringRef file, unsigned line, const llvm::Twine& text);
/// As `KernelReport::remarks` has them.
std::string collect_remarks(const llvm::Module& module);

} // namespace specfold::codegen
