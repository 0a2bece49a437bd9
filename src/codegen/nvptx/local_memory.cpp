#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/ReplaceConstant.h>

namespace specfold::codegen::nvptx {
namespace {

constexpr std::uint64_t max_static_bytes = 48 << 10;
/// No kernel's entry has such a name.
constexpr llvm::StringLiteral dynamic_name = "_dynamic_shared";

bool is_local_variable(const llvm::GlobalVariable& variable) {
  return variable.getAddressSpace() == shared_space && !variable.isDeclaration();
}

std::uint64_t padded_size(const llvm::GlobalVariable& variable) {
  return llvm::alignTo(
      variable.getDataLayout().getTypeAllocSize(variable.getValueType()).getFixedValue(),
      variable.getAlign().valueOrOne());
}

void advance(llvm::GlobalVariable& variable, std::uint64_t bytes, llvm::GlobalVariable& base) {
  Builder folder(variable.getContext());
  variable.replaceAllUsesWith(folder.CreatePtrAdd(&base, folder.getInt64(bytes)));
  variable.eraseFromParent();
}

llvm::GlobalVariable& declare_dynamic(llvm::Module& module) {
  auto* array = new llvm::GlobalVariable(
      module, llvm::ArrayType::get(llvm::Type::getInt8Ty(module.getContext()), 0), false,
      llvm::GlobalValue::ExternalLinkage, nullptr, dynamic_name, nullptr,
      llvm::GlobalValue::NotThreadLocal, shared_space);
  array->setAlignment(llvm::Align(ArgumentBlock::local_alignment));
  return *array;
}

} // namespace

llvm::GlobalVariable& local_arguments(llvm::Module& module) {
  llvm::GlobalVariable* known = module.getNamedGlobal(dynamic_name);
  return known != nullptr ? *known : declare_dynamic(module);
}

std::uint64_t local_bytes(const llvm::Module& module) {
  std::uint64_t bytes = 0;
  for (const llvm::GlobalVariable& variable : module.globals())
    if (is_local_variable(variable))
      bytes = llvm::alignTo(bytes, variable.getAlign().valueOrOne()) + padded_size(variable);
  if (module.getNamedGlobal(dynamic_name) == nullptr) return bytes;
  return llvm::alignTo(bytes, ArgumentBlock::local_alignment);
}

void replicate_local_memory(llvm::Function& kernel, llvm::Instruction& copy, unsigned copies) {
  for (llvm::GlobalVariable& variable : kernel.getParent()->globals()) {
    if (variable.getAddressSpace() != shared_space) continue;
    llvm::convertUsersOfConstantsToInstructions({&variable});

    Builder builder(copy.getNextNode());
    llvm::Value* stride = nullptr;
    if (variable.isDeclaration()) {
      stride = builder.CreateAnd(
          read_context(builder, offsetof(LaunchContext, local_argument_bytes), copy.getType()),
          (2 * LaunchFacts::small_local_bytes) - ArgumentBlock::local_alignment);
    } else {
      const std::uint64_t size = padded_size(variable);
      stride = builder.getInt32(size);
      variable.replaceInitializer(
          llvm::UndefValue::get(llvm::ArrayType::get(builder.getInt8Ty(), size * copies)));
    }
    llvm::Value* own = builder.CreatePtrAdd(&variable, builder.CreateNSWMul(&copy, stride));
    variable.replaceUsesWithIf(own, [&](llvm::Use& use) { return use.getUser() != own; });
  }
}

std::uint64_t place_local_memory(llvm::Module& module, std::uint64_t unused_bytes) {
  if (unused_bytes == 0 && local_bytes(module) <= max_static_bytes) return 0;
  llvm::GlobalVariable& arguments = local_arguments(module);
  arguments.setName("");
  llvm::GlobalVariable& dynamic = declare_dynamic(module);

  std::uint64_t bytes = unused_bytes;
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(module.globals())) {
    if (!is_local_variable(variable)) continue;
    const llvm::Align alignment = variable.getAlign().valueOrOne();
    dynamic.setAlignment(std::max(*dynamic.getAlign(), alignment));
    const std::uint64_t offset = llvm::alignTo(bytes, alignment);
    bytes = offset + padded_size(variable);
    advance(variable, offset, dynamic);
  }
  bytes = llvm::alignTo(bytes, ArgumentBlock::local_alignment);
  advance(arguments, bytes, dynamic);
  return bytes;
}

} // namespace specfold::codegen::nvptx
