#pragma once

// How a source is compiled when someone is going to look inside its kernels.

#include "frontend/opencl_c/run_clang.hpp"
#include "spirv/module.hpp"
#include "support/diagnostics.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

struct Inspection {
  Detail detail = Detail::none;
  /// An optimizer would drop some faulty accesses, and make others that the source does not.
  bool keeps_accesses = false;

  /// `options` with what clang needs for this.
  ClangOptions added_to(ClangOptions options) const;
  /// Takes the place of `optimize_opencl_c`.
  void optimize(llvm::Module& module) const;
  /// Gives the module of `job` its files' paths and texts. `is_file` if the source was read from
  /// one.
  spirv::Module finish(const spirv::Module& module, SourceJob& job, bool is_file) const;
};

Inspection inspection_for(const ClangOptions& options, const Diagnostics& diagnostics);

} // namespace specfold::frontend
