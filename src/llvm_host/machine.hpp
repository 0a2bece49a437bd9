#pragma once

#include "specfold/reflection.hpp"

#include <llvm/Support/CodeGen.h>

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace llvm {
class Module;
class Target;
class TargetMachine;
} // namespace llvm

namespace specfold::llvm_host {

/// x86-64, AArch64 or NVPTX. Throws `errc::invalid` for any other triple.
const llvm::Target& find_target(std::string_view triple);

struct MachineKind {
  std::string triple;
  std::string processor;
  std::string features;
  llvm::CodeGenOptLevel level = llvm::CodeGenOptLevel::Default;

  bool operator==(const MachineKind&) const = default;
};

/// Lends `work` a machine of its own. Machines are reused, since each takes up to a millisecond to
/// set up.
void with_machine(const MachineKind& kind, const std::function<void(llvm::TargetMachine&)>& work);

/// `skipped_passes` are optional ones, named as `llc -debug-pass=Arguments` names them.
Bytes emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
           std::span<const std::string_view> skipped_passes);

} // namespace specfold::llvm_host
