// Hands each call of an undefined function to its family.

#include "spirv_to_llvm/library/library.hpp"

#include <fmt/core.h>

namespace specfold::spirv_to_llvm {
namespace {

Outcome import_intel(const Operation& op, llvm::StringRef name) {
  if (!name.consume_front("__imf_") && !name.consume_front("imf_")) return std::nullopt;
  for (const auto family :
       {import_intel_conversion, import_intel_rounded, import_intel_integer, import_intel_maths})
    if (const Outcome outcome = family(op, name)) return outcome;
  return std::nullopt;
}

} // namespace

Value* translate_import(const Operation& op, std::string_view full_name) {
  op.require(op.type->getScalarSizeInBits() <= 64, "its result is too wide");
  llvm::StringRef name = full_name;
  name.consume_front("__devicelib_");
  // Hooks for a profiler.
  if (name.starts_with("__itt_")) return nullptr;
  for (const auto family : {import_c_library, import_complex, import_bfloat_conversion,
                            import_c_maths, import_intel, import_opencl_c})
    if (const Outcome outcome = family(op, name)) return *outcome;
  if (name.consume_back("f"))
    if (const Outcome outcome = import_c_maths(op, name)) return *outcome;
  refuse(fmt::format("the undefined function '{}'", full_name));
}

} // namespace specfold::spirv_to_llvm
