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

namespace specfold::codegen::cpu {

using namespace llvm;

Target Target::host() {
  std::vector<std::string> features;
  for (const auto& feature : sys::getHostCPUFeatures())
    features.push_back((feature.second ? "+" : "-") + feature.first().str());
  sort(features);
  return {sys::getProcessTriple(), sys::getHostCPUName().str(), join(features, ",")};
}

Target Target::named(std::string_view processor) {
  const Triple triple(sys::getProcessTriple());
  const std::unique_ptr<MCSubtargetInfo> generic(
      llvm_host::find_target(triple.str()).createMCSubtargetInfo(triple, "", ""));
  if (!generic->isCPUStringValid(processor))
    fail(errc::invalid, "LLVM knows no {} processor named '{}'", triple.getArchName().str(),
         processor);
  return {triple.str(), std::string(processor), ""};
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
