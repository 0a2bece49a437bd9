#include "codegen/cpu/control_flow.hpp"

#include <llvm/IR/MDBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

constexpr StringLiteral temporary_mark = "specfold.temporary";

} // namespace

BasicBlock* new_block(IRBuilderBase& builder, const Twine& name) {
  return BasicBlock::Create(builder.getContext(), name, builder.GetInsertBlock()->getParent());
}

AllocaInst* new_variable(IRBuilderBase& builder, Type* type, const Twine& name) {
  BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  return IRBuilder<>(&entry, entry.begin()).CreateAlloca(type, nullptr, name);
}

AllocaInst* new_temporary(IRBuilderBase& builder, Type* type) {
  AllocaInst* variable = new_variable(builder, type, "temporary");
  variable->setAlignment(Align(64));
  variable->setMetadata(temporary_mark, MDNode::get(builder.getContext(), {}));
  return variable;
}

bool is_temporary(const AllocaInst& variable) { return variable.hasMetadata(temporary_mark); }

Values if_likely(IRBuilderBase& builder, Value* condition, function_ref<Values()> likely,
                 function_ref<Values()> otherwise) {
  if (const auto* constant = dyn_cast<ConstantInt>(condition))
    return constant->isOne() ? likely() : otherwise();

  std::array<BasicBlock*, 2> arms{new_block(builder, "likely"), new_block(builder, "unlikely")};
  BasicBlock* merge = new_block(builder, "merge");
  builder.CreateCondBr(condition, arms[0], arms[1],
                       MDBuilder(builder.getContext()).createBranchWeights(32, 1));
  const auto build_arm = [&](BasicBlock*& arm, function_ref<Values()> build) {
    builder.SetInsertPoint(arm);
    Values values = build();
    arm = builder.GetInsertBlock();
    builder.CreateBr(merge);
    return values;
  };
  const Values first = build_arm(arms[0], likely);
  const Values second = build_arm(arms[1], otherwise);

  builder.SetInsertPoint(merge);
  Values merged;
  for (const auto [one, other] : zip_equal(first, second)) {
    PHINode* phi = builder.CreatePHI(one->getType(), 2);
    phi->addIncoming(one, arms[0]);
    phi->addIncoming(other, arms[1]);
    merged.push_back(phi);
  }
  return merged;
}

void repeat(IRBuilderBase& builder, Value* count, function_ref<void(Value* index)> body) {
  Value* zero = ConstantInt::get(count->getType(), 0);
  Value* one = ConstantInt::get(count->getType(), 1);
  if (count == one) return body(zero);

  BasicBlock* before = builder.GetInsertBlock();
  BasicBlock* header = new_block(builder, "repeat");
  builder.CreateBr(header);
  builder.SetInsertPoint(header);
  PHINode* index = builder.CreatePHI(count->getType(), 2, "index");
  index->addIncoming(zero, before);
  body(index);
  Value* next = builder.CreateAdd(index, one, "", /*HasNUW=*/true, /*HasNSW=*/true);
  index->addIncoming(next, builder.GetInsertBlock());
  BasicBlock* after = new_block(builder, "repeated");
  builder.CreateCondBr(builder.CreateICmpULT(next, count), header, after);
  builder.SetInsertPoint(after);
}

void return_unless(Function& function, function_ref<Value*(IRBuilder<>&)> condition) {
  BasicBlock& body = function.getEntryBlock();
  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "guard", &function, &body));
  for (Instruction& instruction : make_early_inc_range(body))
    if (isa<AllocaInst>(instruction))
      instruction.moveBefore(*builder.GetInsertBlock(), builder.GetInsertPoint());
  BasicBlock* idle = new_block(builder, "idle");
  builder.CreateCondBr(condition(builder), &body, idle);
  builder.SetInsertPoint(idle);
  builder.CreateRetVoid();
}

void expand(Instruction& instruction, function_ref<Value*(IRBuilderBase&)> build) {
  BasicBlock* before = instruction.getParent();
  BasicBlock* after = before->splitBasicBlock(&instruction);
  before->getTerminator()->eraseFromParent();
  IRBuilder<> builder(before);
  if (Value* result = build(builder)) instruction.replaceAllUsesWith(result);
  builder.CreateBr(after);
  instruction.eraseFromParent();
}

} // namespace specfold::codegen::cpu
