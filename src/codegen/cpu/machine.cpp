#include "codegen/cpu/machine.hpp"

#include "codegen/cpu/tuning.hpp"
#include "llvm_host/passes.hpp"
#include "support/files.hpp"

#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace specfold::codegen::cpu {

llvm_host::MachineKind machine_kind(const Target& target) {
  std::string features = target.features;
  if (llvm::Triple(target.triple).isX86()) {
    // The vectorizer decides what is worth a gather or a whole register; LLVM should not undo that.
    features += ",+fast-gather,-prefer-256-bit";
    // With VBMI, LLVM 22 never finishes lowering some shuffles of 64 bytes.
    features += ",-avx512vbmi";
  } else {
    // The code is NEON's on every processor: the vectorizer's widths are fixed.
    features += ",+neon,-sve,-sme";
  }
  return {target.triple, target.processor, features};
}

Bytes emit_code(llvm::Module& module, llvm::TargetMachine& machine, Output output) {
  if (output == Output::llvm) {
    const std::string text = llvm_host::to_text(module);
    return {as_bytes(text).begin(), as_bytes(text).end()};
  }
  // These have nothing to do in a kernel, or nothing that an out-of-order core would notice.
  std::vector<std::string_view> skipped{
      "canon-freeze",   "early-ifcvt",         "early-tailduplication", "livedebugvalues",
      "loop-reduce",    "machine-combiner",    "machine-latecleanup",   "machinelicm",
      "postmisched",    "postra-machine-sink", "post-RA-sched",         "shrink-wrap",
      "stack-coloring", "stack-slot-coloring", "tailduplication"};
  if (module.getInstructionCount() > tuning::max_polished_instructions)
    skipped.insert(skipped.end(), {"break-false-deps", "codegenprepare", "early-machinelicm"});
  return llvm_host::emit(module, machine,
                         output == Output::object ? llvm::CodeGenFileType::ObjectFile
                                                  : llvm::CodeGenFileType::AssemblyFile,
                         skipped);
}

} // namespace specfold::codegen::cpu
