#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen::nvptx {

/// For finished code that has lines: remarks on private arrays that are left in memory, and has the
/// lines written as `.loc`, which is all that the driver takes in optimized code.
void finish_lines(llvm::Function& kernel);

} // namespace specfold::codegen::nvptx
