#include "codegen/cpu/compile.hpp"
#include "codegen/cpu/simd.hpp"
#include "llvm_host/machine.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <sys/auxv.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using namespace std::string_literals;

namespace {

StringMap<bool> host_features() {
  StringMap<bool> features = sys::getHostCPUFeatures();
#if defined(__aarch64__)
  // LLVM infers these from the processor's name, and so misses them on one that it does not know.
  const auto has = [given = getauxval(AT_HWCAP)](unsigned long all) {
    return (given & all) == all;
  };
  features["lse"] = has(HWCAP_ATOMICS);
  features["fullfp16"] = has(HWCAP_FPHP | HWCAP_ASIMDHP);
  features["dotprod"] = has(HWCAP_ASIMDDP);
#endif
  return features;
}

bool has_processor(const Triple& triple, std::string_view processor) {
  const std::unique_ptr<MCSubtargetInfo> generic(
      llvm_host::find_target(triple.str()).createMCSubtargetInfo(triple, "", ""));
  if (!generic->isCPUStringValid(processor)) return false;
  // LLVM ends the compilation if it is given one of the 32-bit processors.
  return !triple.isX86() || X86::parseArchX86(processor, /*Only64Bit=*/true) != X86::CK_None ||
         processor == "generic";
}

} // namespace

Target Target::host() {
  std::vector<std::string> features;
  for (const auto& feature : host_features())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(features);
  return {sys::getProcessTriple(), sys::getHostCPUName().str(), join(features, ",")};
}

Target Target::named(std::string_view processor) {
  // The host's comes first, for the name that both have: "generic".
  for (const std::string& triple :
       {sys::getProcessTriple(), "x86_64-unknown-linux-gnu"s, "aarch64-unknown-linux-gnu"s})
    if (has_processor(Triple(triple), processor)) return {triple, std::string(processor), ""};
  fail(errc::invalid, "LLVM knows no x86-64 or AArch64 processor named '{}'", processor);
}

Simd Simd::of(const TargetMachine& machine) {
  if (!machine.getTargetTriple().isX86())
    return {.registers = 32, .has_fma = true, .sleef_suffix = "advsimd"};

  const auto has = [&](StringRef features) {
    return machine.getMCSubtargetInfo()->checkFeatures(features);
  };
  if (has("+avx512f,+avx512bw,+avx512dq,+avx512vl"))
    return {.bits = 512,
            .registers = 32,
            .has_fma = true,
            .has_mask_registers = true,
            .narrowest_masked_access = 8,
            .has_gather = true,
            .has_scatter = true,
            .is_x86 = true,
            .sleef_suffix = "avx512f"};
  if (has("+avx2,+fma"))
    return {.bits = 256,
            .has_fma = true,
            .narrowest_masked_access = 32,
            // The first two generations of Zen gather more slowly than they load lane by lane.
            .has_gather = !is_contained({"znver1", "znver2"}, machine.getTargetCPU()),
            .is_x86 = true,
            .sleef_suffix = "avx2"};
  return {.is_x86 = true, .sleef_suffix = "sse2"};
}

} // namespace specfold::codegen::cpu
