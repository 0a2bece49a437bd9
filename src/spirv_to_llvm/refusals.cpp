#include "spirv_to_llvm/refusals.hpp"

#include "support/fail.hpp"

#include <array>

namespace specfold::spirv_to_llvm {
namespace {

struct Feature {
  std::string_view word; ///< In the name of each of its instructions.
  std::string_view name;
};

// The first match counts.
constexpr auto refused_features = std::to_array<Feature>({
    {"Image", "an extension of images"},
    {"Pipe", "pipes"},
    {"ReserveId", "pipes"},
    {"Enqueue", "device-side enqueue"},
    {"Queue", "device-side enqueue"},
    {"Event", "device-side enqueue"},
    {"GetKernel", "device-side enqueue"},
    {"NDRange", "device-side enqueue"},
    {"NamedBarrier", "named barriers"},
    {"FunctionPointer", "function pointers"},
    {"Asm", "inline assembly"},
    {"VariableLengthArray", "variable-length arrays"},
    {"MemoryINTEL", "variable-length arrays"},
    {"Matrix", "matrices"},
    {"Untyped", "untyped pointers"},
});

} // namespace

void refuse(std::string_view feature) {
  fail(errc::kernel_not_supported, "it uses {}, which specfold does not support", feature);
}

void refuse(spv::Op opcode) {
  const std::string name = spirv::to_string(opcode);
  for (const Feature& feature : refused_features)
    if (name.find(feature.word) != std::string::npos)
      refuse(fmt::format("{} ({})", feature.name, name));
  refuse(fmt::format("the instruction {}", name));
}

} // namespace specfold::spirv_to_llvm
