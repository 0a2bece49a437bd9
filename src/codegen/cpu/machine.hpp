#pragma once

#include "codegen/cpu/compile.hpp"
#include "llvm_host/machine.hpp"

namespace specfold::codegen::cpu {

llvm_host::MachineKind machine_kind(const Target& target);

Bytes emit_code(llvm::Module& module, llvm::TargetMachine& machine, Output output,
                const Variant& variant);

} // namespace specfold::codegen::cpu
