#include "codegen/cpu/machine.hpp"

#include "codegen/cpu/tuning.hpp"
#include "llvm_host/passes.hpp"
#include "support/files.hpp"

#include <llvm/IR/Module.h>
#include <llvm/TargetParser/Triple.h>

namespace specfold::codegen::cpu {
namespace {

constexpr auto needless_passes = std::to_array<std::string_view>(
    {// An out-of-order core would not notice these.
     "canon-freeze", "early-ifcvt", "early-tailduplication", "loop-reduce", "machine-combiner",
     "machine-latecleanup", "machinelicm", "postmisched", "postra-machine-sink", "post-RA-sched",
     "shrink-wrap", "stack-coloring", "stack-slot-coloring", "tailduplication",
     // These have nothing to do in a kernel.
     "callbrprepare", "dwarf-eh-prepare", "expand-memcmp", "fentry-insert",
     "fixup-statepoint-caller-saved", "funclet-layout", "gc-analysis", "gc-lowering",
     "indirectbr-expand", "kcfi", "livedebugvalues", "machine-sanmd", "mergeicmps",
     "objc-arc-contract", "partially-inline-libcalls", "patchable-function",
     "post-inline-ee-instrument", "pseudo-probe-inserter", "regallocscoringpass",
     "remove-loads-into-fake-uses", "removeredundantdebugvalues", "replace-with-veclib",
     "safe-stack", "shadow-stack-gc-lowering", "stack-frame-layout", "stackmap-liveness",
     "x86-lower-amx-intrinsics", "x86-lower-amx-type", "x86-lvi-load", "x86-lvi-ret",
     "x86-return-thunks", "x86-seses", "xray-instrumentation"});
constexpr auto superlinear_passes =
    std::to_array<std::string_view>({"break-false-deps", "codegenprepare", "early-machinelicm"});
/// Together they gain a few percent, for a fifth of the compile time.
constexpr auto polishing_passes = std::to_array<std::string_view>({"branch-folder",
                                                                   "consthoist",
                                                                   "lrshrink",
                                                                   "machine-cp",
                                                                   "machine-cse",
                                                                   "machine-scheduler",
                                                                   "machine-sink",
                                                                   "opt-phis",
                                                                   "peephole-opt",
                                                                   "x86-avoid-sfb",
                                                                   "x86-cf-opt",
                                                                   "x86-cmov-conversion",
                                                                   "x86-domain-reassignment",
                                                                   "x86-execution-domain-fix",
                                                                   "x86-fixup-bw-insts",
                                                                   "x86-fixup-leas",
                                                                   "x86-fixup-setcc",
                                                                   "x86-fixup-vector-constants",
                                                                   "x86-optimize-leas",
                                                                   "x86-partial-reduction"});

} // namespace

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

Bytes emit_code(llvm::Module& module, llvm::TargetMachine& machine, Output output,
                const Variant& variant) {
  if (output == Output::llvm) {
    const std::string text = llvm_host::to_text(module);
    return {as_bytes(text).begin(), as_bytes(text).end()};
  }
  std::vector<std::string_view> skipped(needless_passes.begin(), needless_passes.end());
  if (variant.is_draft()) llvm::append_range(skipped, polishing_passes);
  if (variant.is_draft() || module.getInstructionCount() > tuning::max_polished_instructions)
    llvm::append_range(skipped, superlinear_passes);
  return llvm_host::emit(module, machine,
                         output == Output::object ? llvm::CodeGenFileType::ObjectFile
                                                  : llvm::CodeGenFileType::AssemblyFile,
                         skipped);
}

} // namespace specfold::codegen::cpu
