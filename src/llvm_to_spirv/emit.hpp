#pragma once

#include "spirv/module.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::llvm_to_spirv {

struct Refusal {
  std::string entry_point;
  std::string reason;
  bool is_kernel = true; ///< Or else an exported function or variable.
};

struct Emitted {
  spirv::Module module;
  std::vector<Refusal> refused; ///< These are left out of `module`.
};

/// In a module with this flag, `!fpmath` becomes `FPMaxErrorDecorationINTEL`. Otherwise it is
/// dropped.
inline constexpr const char* keeps_error_bounds = "specfold.error_bounds";

/// Which variables are written: those that the code uses, or the external ones too.
enum class Variables : bool { used, external };

/// Writes the kernels and external functions of a `spir64` module as SPIR-V, and changes the module
/// in doing so.
///
/// LLVM has a SPIR-V back end, but it crashes on what DPC++ emits for struct constants, and a crash
/// cannot be kept from the host process.
Emitted emit_spirv(llvm::Module& module, Variables variables = Variables::used);

} // namespace specfold::llvm_to_spirv
