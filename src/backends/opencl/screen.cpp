#include "backends/opencl/screen.hpp"

#include "llvm_host/guard.hpp"
#include "spirv/types.hpp"
#include "spirv_to_llvm/translate.hpp"
#include "support/fail.hpp"

#include <fmt/format.h>
#include <llvm/IR/Module.h>

#include <algorithm>

namespace specfold::backend::opencl {
namespace {

/// Pointers do not count: any device can `vload_half`.
bool computes_with(const spirv::Module& module, ScalarType wanted) {
  const auto yields_it = [&](const spirv::Instruction& instruction) {
    if (instruction.type == 0) return false;
    const spirv::Instruction& type = module.definition(instruction.type);
    const bool vector = type.opcode == spv::Op::OpTypeVector;
    return spirv::scalar_type(module, vector ? type.operand(0) : type.result) == wanted;
  };
  return std::ranges::any_of(module.functions(), [&](const spirv::Function& function) {
    return std::ranges::any_of(function.body, yields_it);
  });
}

} // namespace

void screen(const codegen::Request& request, const DeviceInfo& device) {
  llvm_host::with_context(errc::build, [&](llvm::LLVMContext& context) {
    spirv_to_llvm::translate(request.module, context);
  });
  if (!device.has_fp64 && computes_with(request.module, ScalarType::f64))
    fail(errc::kernel_not_supported, "it uses double (fp64), which the device does not support");
  if (!device.has_fp16 && computes_with(request.module, ScalarType::f16))
    fail(errc::kernel_not_supported, "it uses half (fp16), which the device does not support");
  if (const auto size = request.info.required_sub_group_size;
      size && std::ranges::count(device.sub_group_sizes, *size) == 0)
    fail(errc::kernel_not_supported, "it requires sub-groups of {}, but the device offers [{}]",
         *size, fmt::join(device.sub_group_sizes, ", "));
}

} // namespace specfold::backend::opencl
