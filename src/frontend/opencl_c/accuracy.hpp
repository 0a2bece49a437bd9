#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// Lets single-precision division and `sqrt` be off by as much as OpenCL C allows. It comes before
/// any optimization, which may narrow an operation on doubles that must stay correctly rounded.
void allow_approximate_division(llvm::Module& module);

} // namespace specfold::frontend
