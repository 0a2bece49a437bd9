#include "llvm_host/undefined.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/InstIterator.h>

namespace specfold::llvm_host {
namespace {

/// Poison does not count: passes put it where nothing reads it.
bool holds_undef(const llvm::Value* value) {
  if (llvm::isa<llvm::UndefValue>(value)) return !llvm::isa<llvm::PoisonValue>(value);
  const auto* composite = llvm::dyn_cast<llvm::ConstantAggregate>(value);
  return composite != nullptr && llvm::any_of(composite->operands(), holds_undef);
}

} // namespace

llvm::Constant* with_zeros_for_undefined(llvm::Constant* constant) {
  llvm::Type* type = constant->getType();
  // Images and the like have no zero.
  if (llvm::isa<llvm::UndefValue>(constant) && !type->isTargetExtTy())
    return llvm::Constant::getNullValue(type);
  if (!llvm::isa<llvm::ConstantAggregate>(constant)) return constant;

  llvm::SmallVector<llvm::Constant*, 16> members;
  for (llvm::Value* member : constant->operands())
    members.push_back(with_zeros_for_undefined(llvm::cast<llvm::Constant>(member)));
  if (auto* array = llvm::dyn_cast<llvm::ArrayType>(type))
    return llvm::ConstantArray::get(array, members);
  if (auto* structure = llvm::dyn_cast<llvm::StructType>(type))
    return llvm::ConstantStruct::get(structure, members);
  return llvm::ConstantVector::get(members);
}

bool undef_to_zero(llvm::Function& function) {
  bool changed = false;
  for (llvm::Instruction& instruction : llvm::instructions(function))
    for (llvm::Use& operand : instruction.operands()) {
      if (!holds_undef(operand)) continue;
      operand = with_zeros_for_undefined(llvm::cast<llvm::Constant>(operand));
      changed = true;
    }
  return changed;
}

} // namespace specfold::llvm_host
