#include "llvm_host/machine.hpp"

#include "support/fail.hpp"

#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>
#include <span>

namespace specfold::llvm_host {
namespace {

void register_targets() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
  LLVMInitializeSPIRVTargetInfo();
  LLVMInitializeSPIRVTarget();
  LLVMInitializeSPIRVTargetMC();
  LLVMInitializeSPIRVAsmPrinter();
}

} // namespace

const llvm::Target& find_target(std::string_view triple) {
  static std::once_flag registered;
  std::call_once(registered, register_targets);
  std::string error;
  const llvm::Target* target =
      llvm::TargetRegistry::lookupTarget(llvm::Triple(llvm::StringRef(triple)), error);
  if (target == nullptr) fail(errc::invalid, "cannot generate code for '{}': {}", triple, error);
  return *target;
}

std::unique_ptr<llvm::TargetMachine>
create_machine(std::string_view triple, std::string_view processor, std::string_view features,
               const llvm::TargetOptions& options, llvm::CodeGenOptLevel level) {
  return std::unique_ptr<llvm::TargetMachine>(
      find_target(triple).createTargetMachine(llvm::Triple(llvm::StringRef(triple)), processor,
                                              features, options, llvm::Reloc::PIC_, {}, level));
}

Bytes emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type) {
  llvm::SmallVector<char, 0> output;
  {
    llvm::raw_svector_ostream stream(output);
    llvm::legacy::PassManager passes;
    if (machine.addPassesToEmitFile(passes, stream, nullptr, type))
      fail(errc::internal, "{} cannot write this kind of file", machine.getTargetTriple().str());
    passes.run(module);
  }
  const auto bytes = std::as_bytes(std::span(output.data(), output.size()));
  return {bytes.begin(), bytes.end()};
}

} // namespace specfold::llvm_host
