#include "llvm_host/machine.hpp"

#include "support/fail.hpp"
#include "support/fork.hpp"

#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>

#include <list>
#include <mutex>

namespace specfold::llvm_host {
namespace {

#define SPECFOLD_REGISTER(Name)                                                                    \
  (LLVMInitialize##Name##TargetInfo(), LLVMInitialize##Name##Target(),                             \
   LLVMInitialize##Name##TargetMC(), LLVMInitialize##Name##AsmPrinter())

/// All at once, since LLVM's list of targets must not grow while another thread reads it.
void register_targets() {
  SPECFOLD_REGISTER(AArch64);
  SPECFOLD_REGISTER(NVPTX);
  SPECFOLD_REGISTER(X86);
}

using Machine = std::unique_ptr<llvm::TargetMachine>;

class IdleMachines {
public:
  Machine take(const MachineKind& kind) {
    const std::scoped_lock lock(mutex_);
    const auto found = std::ranges::find(machines_, kind, &Idle::kind);
    if (found == machines_.end()) return nullptr;
    Machine machine = std::move(found->machine);
    machines_.erase(found);
    return machine;
  }

  void put(const MachineKind& kind, Machine machine) {
    const std::scoped_lock lock(mutex_);
    machines_.push_front({kind, std::move(machine)});
    if (machines_.size() > max_idle) machines_.pop_back();
  }

private:
  struct Idle {
    MachineKind kind;
    Machine machine;
  };

  static constexpr std::size_t max_idle = 16;

  ForkSafeMutex mutex_;
  std::list<Idle> machines_;
};

// Never destroyed: a compilation may outlast the process's static destructors.
IdleMachines& idle_machines = *new IdleMachines;

Machine create_machine(const MachineKind& kind) {
  return Machine(find_target(kind.triple)
                     .createTargetMachine(llvm::Triple(kind.triple), kind.processor, kind.features,
                                          llvm::TargetOptions(), llvm::Reloc::PIC_, std::nullopt,
                                          kind.level));
}

/// Drops passes as the target adds them, so that their analyses are not scheduled either.
class SkippingPassManager final : public llvm::legacy::PassManager {
public:
  explicit SkippingPassManager(std::span<const std::string_view> skipped) : skipped_(skipped) {}

  void add(llvm::Pass* pass) override {
    const llvm::PassInfo* info = llvm::Pass::lookupPassInfo(pass->getPassID());
    if (info != nullptr && llvm::is_contained(skipped_, std::string_view(info->getPassArgument())))
      delete pass;
    else
      PassManager::add(pass);
  }

  /// A wrong name would cost time and go unnoticed. LLVM learns of some passes only as they are
  /// added, so this comes last.
  void check_names() const {
    for (const std::string_view name : skipped_)
      if (llvm::Pass::lookupPassInfo(llvm::StringRef(name)) == nullptr)
        fail(errc::internal, "LLVM has no pass '{}'", name);
  }

private:
  std::span<const std::string_view> skipped_;
};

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

void with_machine(const MachineKind& kind, const std::function<void(llvm::TargetMachine&)>& work) {
  Machine machine = idle_machines.take(kind);
  if (!machine) machine = create_machine(kind);
  work(*machine);
  idle_machines.put(kind, std::move(machine));
}

Bytes emit(llvm::Module& module, llvm::TargetMachine& machine, llvm::CodeGenFileType type,
           std::span<const std::string_view> skipped_passes) {
  llvm::SmallVector<char, 0> output;
  {
    llvm::raw_svector_ostream stream(output);
    SkippingPassManager passes(skipped_passes);
    llvm::TargetPassConfig* pipeline = machine.createPassConfig(passes);
    auto* state = new llvm::MachineModuleInfoWrapperPass(&machine);
    passes.add(pipeline);
    passes.add(state);
    pipeline->setDisableVerify(true);
    const bool cannot_select = pipeline->addISelPasses();
    pipeline->addMachinePasses();
    pipeline->setInitialized();
    if (cannot_select ||
        machine.addAsmPrinter(passes, stream, nullptr, type, state->getMMI().getContext()))
      fail(errc::internal, "{} cannot write this kind of file", machine.getTargetTriple().str());
    passes.check_names();
    passes.run(module);
  }
  const auto bytes = std::as_bytes(std::span(output.data(), output.size()));
  return {bytes.begin(), bytes.end()};
}

} // namespace specfold::llvm_host
