#pragma once

namespace llvm {
class Argument;
class Module;
class Type;
} // namespace llvm

namespace specfold::llvm_to_spirv {

/// Rewrites calls of OpenCL C's built-in functions as plain IR and calls of `__spirv_` functions,
/// which is the form that DPC++ emits. A function that it does not know stays an import.
void lower_opencl_builtins(llvm::Module& module);

/// What a pointer parameter of an OpenCL C kernel was declared to point to: bytes, when that is not
/// a number, a vector or a known struct. Null for the parameter of any other function.
llvm::Type* declared_pointee(const llvm::Argument& parameter);

} // namespace specfold::llvm_to_spirv
