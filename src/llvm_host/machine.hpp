#pragma once

#include "specfold/reflection.hpp"

#include <llvm/Support/CodeGen.h>

#include <memory>
#include <span>
#include <string_view>

namespace llvm {
class Module;
class Target;
class TargetMachine;
class TargetOptions;
} // namespace llvm

namespace specfold::llvm_host {

/// The host's architecture or NVPTX. Throws `errc::invalid` for any other triple.
const llvm::Target& find_target(std::string_view triple);

std::unique_ptr<llvm::TargetMachine>
create_machine(std::string_view triple, std::string_view processor, std::string_view features,
               const llvm::TargetOptions& options,
               llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default);

/// `skipped_passes` are the IDs of optional machine passes.
Bytes emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
           std::span<const void* const> skipped_passes = {});

} // namespace specfold::llvm_host
