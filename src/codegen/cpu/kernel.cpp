#include "codegen/cpu/kernel.hpp"

#include "codegen/cpu/abi.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

Argument* Kernel::argument(Extra extra) const {
  return function->getArg(request.info.parameters.size() + static_cast<unsigned>(extra));
}

Value* Kernel::read_context(IRBuilderBase& builder, std::size_t offset, unsigned dimension) const {
  Value* address = builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), argument(Extra::context),
                                                      offset + (dimension * sizeof(std::uint64_t)));
  return builder.CreateLoad(builder.getInt64Ty(), address);
}

Value* Kernel::group_size(IRBuilderBase& builder, unsigned dimension) const {
  if (facts().has_group_size()) return builder.getInt32(facts().group_size[dimension]);
  auto* size =
      cast<LoadInst>(read_context(builder, offsetof(LaunchContext, group_size), dimension));
  size->setMetadata(
      LLVMContext::MD_range,
      MDBuilder(builder.getContext()).createRange(APInt(64, 1), APInt(64, max_group_size + 1)));
  return builder.CreateTrunc(size, builder.getInt32Ty());
}

Value* VectorShape::run_length(const Kernel& kernel, IRBuilderBase& builder) const {
  if (!is_linear) return kernel.group_size(builder, dimension);
  Value* length = kernel.group_size(builder, 0);
  for (const unsigned outer : {1, 2})
    length = builder.CreateMul(length, kernel.group_size(builder, outer));
  return length;
}

Value* VectorShape::count(const Kernel& kernel, IRBuilderBase& builder, unsigned along) const {
  if (along != dimension)
    return is_linear ? builder.getInt32(1) : kernel.group_size(builder, along);
  Value* padded = builder.CreateAdd(run_length(kernel, builder), builder.getInt32(width - 1));
  return builder.CreateUDiv(padded, builder.getInt32(width));
}

} // namespace specfold::codegen::cpu
