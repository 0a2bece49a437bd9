#include "frontend/ir/load.hpp"

#include "frontend/ir/input.hpp"
#include "frontend/names.hpp"
#include "frontend/opencl_c/blocks.hpp"
#include "frontend/opencl_c/long_long.hpp"
#include "frontend/opencl_c/optimize.hpp"
#include "llvm_to_spirv/emit.hpp"
#include "llvm_to_spirv/ir.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>

namespace specfold::frontend {

void keep_only_kernels_visible(llvm::Module& module) {
  for (llvm::Function& function : module)
    if (!function.isDeclaration())
      function.setLinkage(llvm_to_spirv::is_kernel(function) ? llvm::GlobalValue::ExternalLinkage
                                                             : llvm::GlobalValue::InternalLinkage);
}

llvm_to_spirv::Emitted emit_opencl_c(std::span<const std::byte> bitcode, std::string_view name) {
  llvm_to_spirv::Emitted emitted;
  with_module(bitcode, name, Origin::own_compiler, [&](llvm::Module& module) {
    keep_only_kernels_visible(module);
    // These are never called: they tie the constants to their names.
    for (llvm::Function& function : module)
      if (function.getName().starts_with("__specfold_constant_"))
        function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    drop_block_addresses(module);
    optimize_opencl_c(module);
    expand_long_long(module);
    emitted = llvm_to_spirv::emit_spirv(module);
  });
  return emitted;
}

Unit refused_unit(const llvm_to_spirv::Refusal& refusal) {
  const std::string name = source_name(refusal.entry_point);
  return {.kernels = {{name, refusal.entry_point}},
          .refusal = Error(errc::kernel_not_supported,
                           fmt::format("kernel '{}': {}", name, refusal.reason))};
}

} // namespace specfold::frontend
