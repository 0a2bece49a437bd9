#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::postlink {

/// Rewrites calls of OpenCL C's built-in functions as plain IR and calls of `__spirv_` functions,
/// which is the form that DPC++ emits. A function that it does not know stays an import.
void lower_opencl_builtins(llvm::Module& module);

} // namespace specfold::postlink
