#include "frontend/ir/load.hpp"

#include "frontend/ir/input.hpp"
#include "frontend/ir/program.hpp"
#include "frontend/names.hpp"
#include "frontend/opencl_c/accuracy.hpp"
#include "frontend/opencl_c/blocks.hpp"
#include "frontend/opencl_c/hints.hpp"
#include "frontend/opencl_c/inspection.hpp"
#include "frontend/opencl_c/long_long.hpp"
#include "spirv/transform.hpp"
#include "support/fail.hpp"

#include <llvm/IR/Module.h>

namespace specfold::frontend {

llvm_to_spirv::Emitted emit_opencl_c(std::span<const std::byte> bitcode, std::string_view name,
                                     bool linkable, bool approximate_division,
                                     const Inspection& inspection) {
  llvm_to_spirv::Emitted emitted;
  with_module(bitcode, name, Origin::own_compiler, [&](llvm::Module& module) {
    const Exports exports = hide_private_functions(module, linkable);
    // These are never called: they tie the constants to their names.
    for (llvm::Function& function : module)
      if (function.getName().starts_with(spirv::constant_marker_prefix))
        function.setLinkage(llvm::GlobalValue::ExternalLinkage);
    drop_block_addresses(module);
    drop_ruinous_hints(module);
    if (approximate_division) allow_approximate_division(module);
    inspection.optimize(module);
    expand_long_long(module);
    emitted = emit_program(module, exports);
  });
  return emitted;
}

Unit refused_unit(const llvm_to_spirv::Refusal& refusal) {
  const std::string name = source_name(refusal.entry_point);
  if (!refusal.is_kernel)
    return {.refusal = Error(errc::kernel_not_supported,
                             fmt::format("'{}' is not exported: {}", name, refusal.reason))};
  return {.kernels = {{name, refusal.entry_point}},
          .refusal = Error(errc::kernel_not_supported,
                           fmt::format("kernel '{}': {}", name, refusal.reason))};
}

} // namespace specfold::frontend
