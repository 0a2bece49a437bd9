// Null is zero in every address space. But PTX converts between shared and generic addresses by
// adding a base, which turns null into a real address, and may place a variable at shared address
// 0.

#include "codegen/nvptx/stages.hpp"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/IR/ValueHandle.h>

namespace specfold::codegen::nvptx {
namespace {

using llvm::Value;

bool is_pointer_to(const Value* value, Space space) {
  return value->getType()->isPointerTy() && value->getType()->getPointerAddressSpace() == space;
}

bool is_null_in(const Value* value, Space space) {
  return llvm::isa<llvm::ConstantPointerNull>(value) && is_pointer_to(value, space);
}

bool points_to_variable(const Value* pointer) {
  return llvm::all_of(objects_of(pointer), llvm::IsaPred<llvm::GlobalVariable>);
}

/// LLVM knows that a variable is not at null only in the generic space.
void fold_null_tests(llvm::Function& kernel) {
  const auto tests = llvm::to_vector_of<llvm::WeakVH>(find_all<llvm::ICmpInst>(kernel));
  for (Value* value : tests) {
    auto* test = llvm::cast_or_null<llvm::ICmpInst>(value);
    if (test != nullptr && test->isEquality() &&
        llvm::isa<llvm::ConstantPointerNull>(test->getOperand(1)) &&
        points_to_variable(test->getOperand(0)))
      llvm::replaceAndRecursivelySimplify(
          test, llvm::ConstantInt::getBool(test->getType(),
                                           test->getPredicate() == llvm::CmpInst::ICMP_NE));
  }
}

} // namespace

void keep_nulls_in_casts(llvm::Function& kernel) {
  for (llvm::AddrSpaceCastInst* cast : find_all<llvm::AddrSpaceCastInst>(kernel)) {
    Value* pointer = cast->getPointerOperand();
    if ((!is_pointer_to(pointer, shared_space) && !is_pointer_to(cast, shared_space)) ||
        points_to_variable(pointer))
      continue;
    Builder builder(cast);
    replace(*cast, builder.CreateSelect(builder.CreateIsNull(pointer),
                                        llvm::Constant::getNullValue(cast->getType()),
                                        builder.CreateAddrSpaceCast(pointer, cast->getType())));
  }
}

void hide_generic_nulls(llvm::Function& kernel) {
  fold_null_tests(kernel);
  Builder builder(kernel.getContext());
  builder.SetInsertPointPastAllocas(&kernel);
  Value* hidden = nullptr;
  for (llvm::Instruction* user : find_all<llvm::Instruction>(kernel)) {
    if (!llvm::isa<llvm::PHINode, llvm::SelectInst, llvm::ICmpInst>(user)) continue;
    for (llvm::Use& operand : user->operands()) {
      if (!is_null_in(operand, generic_space)) continue;
      if (hidden == nullptr) hidden = builder.CreateFreeze(operand);
      operand = hidden;
    }
  }
}

std::uint64_t bytes_kept_for_null(llvm::Function& kernel) {
  fold_null_tests(kernel);
  const bool has_null = llvm::any_of(llvm::instructions(kernel), [](const llvm::Instruction& user) {
    return llvm::any_of(user.operand_values(),
                        [](const Value* operand) { return is_null_in(operand, shared_space); });
  });
  const bool has_local_memory =
      llvm::any_of(kernel.getParent()->globals(), [](const llvm::GlobalVariable& variable) {
        return variable.getAddressSpace() == shared_space;
      });
  return has_null && has_local_memory ? ArgumentBlock::local_alignment : 0;
}

} // namespace specfold::codegen::nvptx
