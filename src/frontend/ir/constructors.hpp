#pragma once

#include <string>
#include <vector>

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// The names of kernels, which stand in the module in the order in which they are to run.
struct LifetimeKernels {
  std::vector<std::string> initializers;
  std::vector<std::string> finalizers;
};

/// Replaces `llvm.global_ctors`, `llvm.global_dtors` and the calls of `__cxa_atexit`, none of which
/// SPIR-V has, with kernels.
LifetimeKernels make_lifetime_kernels(llvm::Module& module);

} // namespace specfold::frontend
