#include "frontend/sycl/input.hpp"

#include "frontend/sycl/constant_reads.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <llvm/Linker/Linker.h>

#include <set>

namespace specfold::frontend {
namespace {

/// What DPC++'s tool has passes for, and what would be wrong without them.
const char* missing_feature(const llvm::GlobalValue& global) {
  const llvm::StringRef name = llvm_to_spirv::MangledName(global.getName()).name;
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global)) {
    if (name.ends_with("sanKernelMetadata")) return "a device sanitizer";
    if (variable->getSection() == "omp_offloading_entries") return "OpenMP offloading";
    return variable->hasAttribute("sycl-host-pipe") ? "host pipes" : nullptr;
  }
  const auto& function = llvm::cast<llvm::Function>(global);
  if (function.hasMetadata("sycl_explicit_simd") || name.starts_with("__esimd_")) return "ESIMD";
  if (name.contains("__builtin_invoke_simd")) return "invoke_simd";
  if (function.hasFnAttribute("calls-indirectly")) return "virtual functions";
  if (function.hasMetadata("sycl_joint_matrix") ||
      function.hasFnAttribute("sycl-joint-matrix-type"))
    return "joint_matrix";
  if (name == "__sycl_getScalarSpecConstantValue" || name == "__sycl_getCompositeSpecConstantValue")
    return "the specialization constants from before SYCL 2020";
  return nullptr;
}

void check_constant_reads(llvm::Module& module, const IrSource& source) {
  const llvm::CallInst* current = nullptr;
  try {
    for (llvm::CallInst* call : find_constant_reads(module)) {
      current = call;
      const ConstantRead read = parse_constant_read(*call);
      flatten(*read.type, *read.default_value, 0, module.getDataLayout());
    }
  } catch (const Error& error) {
    if (current == nullptr) throw;
    const std::string function = current->getFunction()->getName().str();
    fail(error.code(), "{}: in '{}': {}",
         source.locate(current->getCalledOperand()->getName(), '@' + function + '('), function,
         error.what());
  }
}

bool lacks_device_library(const llvm::Module& module) {
  return llvm::any_of(module, [](const llvm::Function& function) {
    return function.isDeclaration() && !function.use_empty() &&
           function.getName().starts_with("__devicelib_");
  });
}

} // namespace

void with_sycl_module(std::span<const std::byte> bytes, std::string_view name,
                      const std::function<void(llvm::Module&)>& work) {
  with_module(bytes, name, Origin::outside, [&](llvm::Module& module) {
    for (const llvm::GlobalValue& global : module.global_values())
      if (const char* feature = missing_feature(global))
        fail(errc::feature_not_supported, "'{}' needs {}, which specfold does not support",
             global.getName().str(), feature);
    check_constant_reads(module, {name, as_text(bytes)});
    work(module);
  });
}

void link_device_library(llvm::Module& module, const std::filesystem::path& folder) {
  if (folder.empty() || !lacks_device_library(module)) return;
  std::set<std::filesystem::path> libraries;
  std::error_code ignored; // What stays undefined is reported by name.
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored))
    if (const std::filesystem::path& path = entry.path();
        path.filename().string().starts_with("libsycl-fallback-") && path.extension() == ".bc")
      libraries.insert(path);
  for (const std::filesystem::path& path : libraries) {
    const Bytes library = read_file(path);
    llvm::Linker::linkModules(module,
                              parse_bitcode({path.native(), as_text(library)}, module.getContext()),
                              llvm::Linker::LinkOnlyNeeded);
    if (!lacks_device_library(module)) return;
  }
}

} // namespace specfold::frontend
