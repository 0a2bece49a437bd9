#include "llvm_host/machine.hpp"

#include "support/fail.hpp"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <mutex>

namespace specfold::llvm_host {
namespace {

void register_targets() {
  llvm::InitializeNativeTarget();
  llvm::InitializeNativeTargetAsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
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

Bytes emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
           std::span<const void* const> skipped_passes) {
  llvm::SmallVector<char, 0> output;
  {
    llvm::raw_svector_ostream stream(output);
    llvm::legacy::PassManager passes;
    llvm::TargetPassConfig* pipeline = machine.createPassConfig(passes);
    auto* state = new llvm::MachineModuleInfoWrapperPass(&machine);
    passes.add(pipeline);
    passes.add(state);
    pipeline->setDisableVerify(true);
    for (const void* pass : skipped_passes) pipeline->disablePass(pass);
    const bool cannot_select = pipeline->addISelPasses();
    pipeline->addMachinePasses();
    pipeline->setInitialized();
    if (cannot_select ||
        machine.addAsmPrinter(passes, stream, nullptr, type, state->getMMI().getContext()))
      fail(errc::internal, "{} cannot write this kind of file", machine.getTargetTriple().str());
    passes.run(module);
  }
  const auto bytes = std::as_bytes(std::span(output.data(), output.size()));
  return {bytes.begin(), bytes.end()};
}

} // namespace specfold::llvm_host
