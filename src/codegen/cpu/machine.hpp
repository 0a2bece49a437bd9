#pragma once

#include "codegen/cpu/compile.hpp"

#include <functional>

namespace llvm {
class Module;
class TargetMachine;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Lends `work` a machine of its own. Machines are reused, since each takes a millisecond to set
/// up.
void with_machine(const Target& target, const std::function<void(llvm::TargetMachine&)>& work);

Bytes emit_code(llvm::Module& module, llvm::TargetMachine& machine, Output output);

} // namespace specfold::codegen::cpu
