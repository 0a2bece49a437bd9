#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// OpenCL C's `long long` has 128 bits, and so has any expression with a literal such as `1ULL`.
/// Devices add, multiply, shift and compare such integers. This writes the rest in those terms:
/// division, conversion to and from floats, `switch`, rotation, choice and counting of bits.
void expand_long_long(llvm::Module& module);

} // namespace specfold::frontend
