#include "llvm_to_spirv/function.hpp"

namespace specfold::llvm_to_spirv {
namespace {

constexpr llvm::StringLiteral builtin_prefix = "__spirv_BuiltIn";

struct BuiltinVariable {
  std::string_view name;
  spv::BuiltIn builtin;
  unsigned width;
  unsigned components;
};

const BuiltinVariable& find_builtin_variable(llvm::StringRef name) {
  using enum spv::BuiltIn;
  static constexpr BuiltinVariable variables[] = {
      {"GlobalInvocationId", GlobalInvocationId, 64, 3},
      {"GlobalSize", GlobalSize, 64, 3},
      {"GlobalOffset", GlobalOffset, 64, 3},
      {"LocalInvocationId", LocalInvocationId, 64, 3},
      {"WorkgroupId", WorkgroupId, 64, 3},
      {"WorkgroupSize", WorkgroupSize, 64, 3},
      {"EnqueuedWorkgroupSize", EnqueuedWorkgroupSize, 64, 3},
      {"NumWorkgroups", NumWorkgroups, 64, 3},
      {"GlobalLinearId", GlobalLinearId, 64, 1},
      {"LocalInvocationIndex", LocalInvocationIndex, 64, 1},
      {"WorkDim", WorkDim, 32, 1},
      {"SubgroupSize", SubgroupSize, 32, 1},
      {"SubgroupMaxSize", SubgroupMaxSize, 32, 1},
      {"NumSubgroups", NumSubgroups, 32, 1},
      {"NumEnqueuedSubgroups", NumEnqueuedSubgroups, 32, 1},
      {"SubgroupId", SubgroupId, 32, 1},
      {"SubgroupLocalInvocationId", SubgroupLocalInvocationId, 32, 1},
      {"SubgroupEqMask", SubgroupEqMask, 32, 4},
      {"SubgroupGeMask", SubgroupGeMask, 32, 4},
      {"SubgroupGtMask", SubgroupGtMask, 32, 4},
      {"SubgroupLeMask", SubgroupLeMask, 32, 4},
      {"SubgroupLtMask", SubgroupLtMask, 32, 4},
  };
  const auto* found = std::ranges::find(variables, std::string_view(name), &BuiltinVariable::name);
  if (found == std::end(variables)) refuse("the builtin variable {}", name.str());
  return *found;
}

const llvm::Value* base_of(const llvm::Value* pointer) {
  while (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(pointer))
    pointer = llvm::cast<llvm::User>(pointer)->getOperand(0);
  return pointer;
}

} // namespace

bool FunctionEmitter::addresses_builtin(const llvm::Value* pointer) {
  pointer = base_of(pointer);
  return llvm::isa<llvm::GlobalVariable>(pointer) && pointer->getName().starts_with(builtin_prefix);
}

Id FunctionEmitter::emit_builtin_load(const llvm::LoadInst& load) {
  const llvm::Value* variable = base_of(load.getPointerOperand());
  const llvm::StringRef name = variable->getName().substr(builtin_prefix.size());
  const unsigned size = find_builtin_variable(name).width / 8;
  const llvm::DataLayout& layout = function_.getDataLayout();
  llvm::APInt offset(layout.getIndexTypeSizeInBits(load.getPointerOperandType()), 0);
  const llvm::Value* rest =
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true);
  if (rest == variable && offset.urem(size) == 0 &&
      (offset.isZero() || !load.getType()->isVectorTy()))
    return read_builtin(name, llvm::ConstantInt::get(load.getContext(), offset.udiv(size)),
                        load.getType());

  const auto* element = llvm::dyn_cast<llvm::GetElementPtrInst>(rest);
  if (!element || !offset.isZero() ||
      element->getPointerOperand()->stripPointerCasts() != variable ||
      !element->getSourceElementType()->isIntegerTy(size * 8) || load.getType()->isVectorTy())
    refuse("this use of {}", variable->getName().str());
  return read_builtin(name, element->getOperand(1), load.getType());
}

Id FunctionEmitter::emit_builtin_query(const llvm::CallInst& call, llvm::StringRef builtin) {
  return read_builtin(builtin, call.arg_empty() ? nullptr : call.getArgOperand(0), call.getType());
}

Id FunctionEmitter::read_builtin(llvm::StringRef builtin, const llvm::Value* index,
                                 llvm::Type* type) {
  const BuiltinVariable& variable = find_builtin_variable(builtin);
  if (variable.components == 4) {
    globals_.require(spv::Capability::GroupNonUniformBallot);
    globals_.require_version(0x00010300);
  }
  llvm::Type* scalar = llvm::Type::getIntNTy(type->getContext(), variable.width);
  llvm::Type* whole =
      variable.components == 1 ? scalar : llvm::FixedVectorType::get(scalar, variable.components);
  const Id address = globals_.builtin_variable(variable.builtin, whole);
  result_.builtin_variables.insert(address);
  Id id = emit(OpLoad, whole, {address});
  if (type == whole) return id;

  // Clang loads three components as four.
  if (variable.components == 3 && type == llvm::FixedVectorType::get(scalar, 4))
    return emit(OpVectorShuffle, type, {id, id, 0, 1, 2, 0xFFFFFFFF});
  if (!type->isIntegerTy() || type->getIntegerBitWidth() > variable.width ||
      (whole != scalar && index == nullptr))
    refuse("{} as a value of type {}", builtin.str(), spelling(*type));
  if (whole != scalar) {
    const auto* fixed = llvm::dyn_cast<llvm::ConstantInt>(index);
    id = fixed && !fixed->uge(variable.components)
             ? emit(OpCompositeExtract, scalar, {id, word(fixed->getZExtValue())})
             : emit(OpVectorExtractDynamic, scalar, {id, value(index)});
  }
  return type == scalar ? id : emit(OpUConvert, type, {id});
}

} // namespace specfold::llvm_to_spirv
