#include "codegen/cpu/machine.hpp"

#include "llvm_host/machine.hpp"
#include "llvm_host/passes.hpp"
#include "support/files.hpp"
#include "support/fork.hpp"

#include <llvm/CodeGen/Passes.h>
#include <llvm/Target/TargetMachine.h>

namespace specfold::codegen::cpu {
namespace {

using Machine = std::unique_ptr<llvm::TargetMachine>;

class IdleMachines {
public:
  Machine take(const Target& target) {
    const std::scoped_lock lock(mutex_);
    if (target != target_ || machines_.empty()) return nullptr;
    return machines_.pop_back_val();
  }

  void put(const Target& target, Machine machine) {
    const std::scoped_lock lock(mutex_);
    if (target != target_) machines_.clear();
    target_ = target;
    if (machines_.size() < max_idle) machines_.push_back(std::move(machine));
  }

private:
  static constexpr std::size_t max_idle = 16;

  ForkSafeMutex mutex_;
  Target target_;
  llvm::SmallVector<Machine> machines_;
};

Machine create_machine(const Target& target) {
  std::string features = target.features;
  // The vectorizer decides what is worth a gather or a whole register; LLVM should not undo that.
  if (llvm::Triple(target.triple).isX86()) features += ",+fast-gather,-prefer-256-bit";
  return llvm_host::create_machine(target.triple, target.processor, features,
                                   llvm::TargetOptions());
}

} // namespace

void with_machine(const Target& target, const std::function<void(llvm::TargetMachine&)>& work) {
  // Never destroyed: a compilation may outlast the process's static destructors.
  static auto* const idle = new IdleMachines;
  Machine machine = idle->take(target);
  if (!machine) machine = create_machine(target);
  work(*machine);
  idle->put(target, std::move(machine));
}

Bytes emit_code(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  if (output == Output::llvm) {
    const std::string text = llvm_host::to_text(module);
    return {as_bytes(text).begin(), as_bytes(text).end()};
  }
  // These have nothing to do in a kernel, or nothing that an out-of-order core would notice.
  const auto skipped = std::to_array<const void*>(
      {&llvm::EarlyIfConverterLegacyID, &llvm::EarlyTailDuplicateLegacyID, &llvm::LiveDebugValuesID,
       &llvm::MachineCombinerID, &llvm::MachineLateInstrsCleanupID, &llvm::MachineLICMID,
       &llvm::PostMachineSchedulerID, &llvm::PostRAMachineSinkingID, &llvm::PostRASchedulerID,
       &llvm::ShrinkWrapID, &llvm::StackColoringLegacyID, &llvm::StackSlotColoringID,
       &llvm::TailDuplicateLegacyID});
  return llvm_host::emit(module, machine,
                         output == Output::object ? llvm::CodeGenFileType::ObjectFile
                                                  : llvm::CodeGenFileType::AssemblyFile,
                         skipped);
}

} // namespace specfold::codegen::cpu
