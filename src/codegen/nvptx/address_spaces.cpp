#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/ReplaceConstant.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace specfold::codegen::nvptx {
namespace {

/// CUDA's own constant space is too small for a buffer, and slow where lanes read different words.
unsigned map_space(unsigned space) {
  if (space == spirv_to_llvm::generic_space) return generic_space;
  return space == spirv_to_llvm::constant_space ? global_space : space;
}

class TypeMap final : public llvm::ValueMapTypeRemapper {
public:
  llvm::Type* remapType(llvm::Type* type) override {
    if (type->isPointerTy())
      return llvm::PointerType::get(type->getContext(), map_space(type->getPointerAddressSpace()));
    if (llvm::Type* known = known_.lookup(type)) return known;
    llvm::SmallVector<llvm::Type*> parts;
    for (llvm::Type* part : type->subtypes()) parts.push_back(remapType(part));
    return known_[type] = type->subtypes().equals(parts) ? type : rebuild(type, parts);
  }

  llvm::FunctionType* of(const llvm::Function& function) {
    return llvm::cast<llvm::FunctionType>(remapType(function.getFunctionType()));
  }

private:
  static llvm::Type* rebuild(llvm::Type* type, llvm::ArrayRef<llvm::Type*> parts) {
    if (auto* function = llvm::dyn_cast<llvm::FunctionType>(type))
      return llvm::FunctionType::get(parts[0], parts.drop_front(), function->isVarArg());
    if (auto* record = llvm::dyn_cast<llvm::StructType>(type))
      return llvm::StructType::get(type->getContext(), parts, record->isPacked());
    if (type->isArrayTy()) return llvm::ArrayType::get(parts[0], type->getArrayNumElements());
    return type->getWithNewType(parts[0]);
  }

  llvm::DenseMap<llvm::Type*, llvm::Type*> known_;
};

/// The same bytes without three-element vectors, whose padding LLVM leaves out of PTX initializers.
llvm::Constant* pad_vectors(llvm::Constant* value) {
  llvm::Type* type = value->getType();
  if (auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
      vector && vector->getNumElements() == 3)
    return llvm::ConstantExpr::getShuffleVector(value, llvm::Constant::getNullValue(type),
                                                {0, 1, 2, 3});
  if (!llvm::isa<llvm::ConstantStruct, llvm::ConstantArray>(value)) return value;
  llvm::SmallVector<llvm::Constant*> parts;
  for (llvm::Value* part : value->operand_values())
    parts.push_back(pad_vectors(llvm::cast<llvm::Constant>(part)));
  if (llvm::equal(parts, value->operand_values())) return value;
  // The elements of an array may now differ in type.
  return llvm::ConstantStruct::getAnon(parts, type->isStructTy() &&
                                                  llvm::cast<llvm::StructType>(type)->isPacked());
}

llvm::GlobalVariable* redeclare(llvm::GlobalVariable& old, TypeMap& types) {
  auto* variable = new llvm::GlobalVariable(
      *old.getParent(), types.remapType(old.getValueType()), old.isConstant(),
      llvm::GlobalValue::InternalLinkage, nullptr, "variable", nullptr,
      llvm::GlobalValue::NotThreadLocal, map_space(old.getAddressSpace()));
  const llvm::Align wide(16);
  variable->setAlignment(std::max(old.getPointerAlignment(old.getDataLayout()), wide));
  return variable;
}

llvm::Function* redeclare(llvm::Function& old, TypeMap& types) {
  // An intrinsic is known for one only if it has its name from the start.
  const std::string name = old.getName().str();
  old.setName("");
  auto* function = llvm::Function::Create(types.of(old), old.getLinkage(), name, old.getParent());
  function->setAttributes(old.getAttributes());
  return function;
}

/// The names of intrinsics spell their address spaces, and some casts now have nothing to do.
void repair(llvm::Function& kernel) {
  for (llvm::Function& function : llvm::make_early_inc_range(*kernel.getParent())) {
    if (const auto renamed = llvm::Intrinsic::remangleIntrinsicFunction(&function)) {
      function.replaceAllUsesWith(*renamed);
      function.eraseFromParent();
    }
  }
  for (llvm::Instruction& cast : llvm::make_early_inc_range(llvm::instructions(kernel)))
    if (llvm::isa<llvm::AddrSpaceCastInst>(cast) && cast.getType() == cast.getOperand(0)->getType())
      replace(cast, cast.getOperand(0));
}

/// A cast may become one within a space, which `repair` can only remove from instructions.
void expand_constant_casts(llvm::Function& kernel) {
  llvm::SetVector<llvm::Constant*> casts;
  for (llvm::Instruction& instruction : llvm::instructions(kernel))
    for (llvm::Value* operand : instruction.operand_values())
      if (auto* cast = llvm::dyn_cast<llvm::ConstantExpr>(operand)) casts.insert(cast);
  llvm::convertUsersOfConstantsToInstructions(casts.getArrayRef(), &kernel,
                                              /*RemoveDeadConstants=*/false, /*IncludeSelf=*/true);
}

} // namespace

llvm::Function& map_address_spaces(llvm::Function& kernel) {
  llvm::Module& module = *kernel.getParent();
  expand_constant_casts(kernel);
  const auto variables = llvm::to_vector(llvm::make_pointer_range(module.globals()));
  const auto functions = llvm::to_vector(llvm::make_pointer_range(module.functions()));

  TypeMap types;
  llvm::ValueToValueMapTy values;
  for (llvm::GlobalVariable* variable : variables) values[variable] = redeclare(*variable, types);
  for (llvm::Function* function : functions)
    if (function != &kernel) values[function] = redeclare(*function, types);

  llvm::Function& mapped = move_body(kernel, types.of(kernel));
  mapped.setAttributes(kernel.getAttributes());
  for (auto [from, to] : llvm::zip(kernel.args(), mapped.args())) values[&from] = &to;

  llvm::ValueMapper mapper(
      values, llvm::RF_IgnoreMissingLocals | llvm::RF_ReuseAndMutateDistinctMDs, &types);
  mapper.remapFunction(mapped);
  for (llvm::GlobalVariable* old : variables) {
    auto* variable = llvm::cast<llvm::GlobalVariable>(values[old]);
    variable->replaceInitializer(old->hasInitializer()
                                     ? pad_vectors(mapper.mapConstant(*old->getInitializer()))
                                     : llvm::UndefValue::get(variable->getValueType()));
    old->dropAllReferences();
  }

  for (llvm::GlobalVariable* old : variables) {
    old->removeDeadConstantUsers();
    old->eraseFromParent();
  }
  for (llvm::Function* old : functions) old->eraseFromParent();
  repair(mapped);
  return mapped;
}

} // namespace specfold::codegen::nvptx
