#include "frontend/ir/hints.hpp"

#include <fmt/core.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Function.h>
#include <llvm/IR/Metadata.h>

namespace specfold::frontend {
namespace {

const llvm::Constant* hint_operand(const llvm::MDNode& node, unsigned index) {
  return index < node.getNumOperands()
             ? llvm::mdconst::dyn_extract_or_null<llvm::Constant>(node.getOperand(index))
             : nullptr;
}

std::uint64_t hint_number(const llvm::MDNode& node, unsigned index) {
  const auto* number = llvm::dyn_cast_or_null<llvm::ConstantInt>(hint_operand(node, index));
  return number != nullptr ? number->getLimitedValue() : 0;
}

std::string spell_hinted_type(const llvm::Type& type, bool is_signed) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(&type))
    return spell_hinted_type(*vector->getElementType(), is_signed) +
           std::to_string(vector->getNumElements());
  const unsigned bits = type.getScalarSizeInBits();
  if (type.isFloatingPointTy()) return bits == 16 ? "half" : bits == 32 ? "float" : "double";
  const char* name = bits == 8 ? "char" : bits == 16 ? "short" : bits == 32 ? "int" : "long";
  return fmt::format("{}{}", is_signed ? "" : "u", name);
}

} // namespace

std::string spell_hints(const llvm::Function& kernel) {
  std::string text;
  if (const llvm::MDNode* size = kernel.getMetadata("work_group_size_hint"))
    text = fmt::format("work_group_size_hint({},{},{})", hint_number(*size, 0),
                       hint_number(*size, 1), hint_number(*size, 2));
  // A value of the type, and whether that is signed.
  const llvm::MDNode* hint = kernel.getMetadata("vec_type_hint");
  if (const llvm::Constant* sample = hint != nullptr ? hint_operand(*hint, 0) : nullptr)
    text += fmt::format("{}vec_type_hint({})", text.empty() ? "" : " ",
                        spell_hinted_type(*sample->getType(), hint_number(*hint, 1) != 0));
  return text;
}

} // namespace specfold::frontend
