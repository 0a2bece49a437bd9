#include "codegen/checks/helpers.hpp"

#include "codegen/checks/checks.hpp"
#include "codegen/common/instructions.hpp"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::checks {

using namespace llvm;

namespace {

constexpr StringLiteral all_below_name = "__specfold_all_below";
constexpr StringLiteral find_region_name = "__specfold_find_region";
constexpr StringLiteral record_fault_name = "__specfold_record_fault";
constexpr StringLiteral tell_step_name = "__specfold_tell_step";

FunctionType* signature(Type* result, ArrayRef<Value*> arguments) {
  return FunctionType::get(
      result, map_to_vector(arguments, [](Value* argument) { return argument->getType(); }), false);
}

/// One that gives a result is pure.
CallInst* call_helper(Builder& builder, StringRef name, Type* result, ArrayRef<Value*> arguments) {
  FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      name, signature(result, arguments));
  auto& function = *cast<Function>(callee.getCallee());
  function.setDoesNotThrow();
  function.setWillReturn();
  function.setNoSync();
  function.setOnlyAccessesInaccessibleMemory();
  if (!result->isVoidTy()) {
    function.setDoesNotAccessMemory();
    function.setSpeculatable();
  }
  return builder.CreateCall(callee, arguments);
}

Value* table_pointer(Builder& builder, Value* address, std::size_t offset) {
  return builder.CreateConstGEP1_64(
      builder.getInt8Ty(),
      builder.CreateIntToPtr(address, builder.getPtrTy(spirv_to_llvm::global_space)), offset);
}

BasicBlock* append_block(Function& function) {
  return BasicBlock::Create(function.getContext(), "", &function);
}

void define_find_region(Builder& builder, Function& function) {
  BasicBlock* entry = builder.GetInsertBlock();
  BasicBlock* loop = append_block(function);
  BasicBlock* found = append_block(function);
  builder.CreateBr(loop);

  builder.SetInsertPoint(loop);
  PHINode* first = builder.CreatePHI(builder.getInt64Ty(), 2);
  PHINode* length = builder.CreatePHI(builder.getInt64Ty(), 2);
  Value* half = builder.CreateLShr(length, 1);
  Value* middle =
      builder.CreateAdd(first, builder.CreateMul(half, builder.getInt64(sizeof(Region))));
  Value* is_later = builder.CreateICmpULE(read_table(builder, middle, offsetof(Region, from)),
                                          function.getArg(2));
  Value* next_first = builder.CreateSelect(is_later, middle, first);
  Value* next_length = builder.CreateSub(length, half);
  builder.CreateCondBr(builder.CreateICmpUGT(next_length, builder.getInt64(1)), loop, found);
  first->addIncoming(function.getArg(0), entry);
  first->addIncoming(next_first, loop);
  length->addIncoming(function.getArg(1), entry);
  length->addIncoming(next_length, loop);

  builder.SetInsertPoint(found);
  builder.CreateRet(next_first);
}

void define_record_fault(Builder& builder, Function& function) {
  BasicBlock* first = append_block(function);
  BasicBlock* done = append_block(function);
  Value* record = function.getArg(0);
  Value* earlier = builder.CreateAtomicRMW(
      AtomicRMWInst::Add, table_pointer(builder, record, offsetof(Fault, count)),
      builder.getInt64(1), Align(8), AtomicOrdering::Monotonic);
  builder.CreateCondBr(builder.CreateIsNull(earlier), first, done);

  builder.SetInsertPoint(first);
  for (Argument& member : drop_begin(function.args()))
    builder.CreateAlignedStore(&member, table_pointer(builder, record, 8 * member.getArgNo()),
                               Align(8));
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
}

void define_tell_step(Builder& builder, Function& function) {
  const auto pointer_at = [&](std::size_t offset) {
    return builder.CreateIntToPtr(read_table(builder, function.getArg(0), offset),
                                  builder.getPtrTy());
  };
  SmallVector<Value*> arguments{pointer_at(offsetof(Table, listener))};
  append_range(arguments, make_pointer_range(drop_begin(function.args())));
  Value* handler = pointer_at(offsetof(Table, handler));
  builder.CreateCall(signature(builder.getVoidTy(), arguments), handler, arguments)->setTailCall();
  builder.CreateRetVoid();
}

} // namespace

Value* read_table(Builder& builder, Value* address, std::size_t offset) {
  LoadInst* load = builder.CreateAlignedLoad(builder.getInt64Ty(),
                                             table_pointer(builder, address, offset), Align(8));
  load->setMetadata(LLVMContext::MD_invariant_load, MDNode::get(builder.getContext(), {}));
  return load;
}

Value* all_below(Builder& builder, Value* value, Value* limit) {
  return call_helper(builder, all_below_name, builder.getInt1Ty(), {value, limit});
}

bool is_all_below(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return call != nullptr && call->getCalledOperand()->getName() == all_below_name;
}

bool is_check_call(const Value* value) {
  const auto* call = dyn_cast<CallInst>(value);
  return is_all_below(value) ||
         (call != nullptr && call->getCalledOperand()->getName() == record_fault_name);
}

bool ends_in_check(const BasicBlock& block) {
  const auto* branch = dyn_cast<BranchInst>(block.getTerminator());
  if (branch == nullptr || !branch->isConditional() || !branch->hasMetadata(LLVMContext::MD_prof))
    return false;
  return is_all_below(branch->getCondition()) ||
         any_of(successors(&block), [](const BasicBlock* next) {
           return any_of(make_pointer_range(*next), [](const Value* each) {
             return is_check_call(each) && !is_all_below(each);
           });
         });
}

Value* find_region(Builder& builder, Value* map, Value* length, Value* address) {
  return call_helper(builder, find_region_name, builder.getInt64Ty(), {map, length, address});
}

void record_fault(Builder& builder, Value* record, ArrayRef<Value*> members) {
  SmallVector<Value*> arguments{record};
  append_range(arguments, members);
  call_helper(builder, record_fault_name, builder.getVoidTy(), arguments)
      ->addFnAttr(Attribute::Cold);
}

void tell_step(Builder& builder, Value* table, ArrayRef<Value*> arguments) {
  SmallVector<Value*> all{table};
  append_range(all, arguments);
  call_helper(builder, tell_step_name, builder.getVoidTy(), all);
}

void finish_checks(Function& kernel) {
  Module& module = *kernel.getParent();
  if (Function* test = module.getFunction(all_below_name))
    for (User* user : make_early_inc_range(test->users())) {
      auto& call = cast<CallInst>(*user);
      replace(call, Builder(&call).CreateICmpULT(call.getArgOperand(0), call.getArgOperand(1)));
    }

  for (const auto& [name, define] : {std::pair(find_region_name, &define_find_region),
                                     {record_fault_name, &define_record_fault},
                                     {tell_step_name, &define_tell_step}}) {
    Function* function = module.getFunction(name);
    if (function == nullptr || function->use_empty()) continue;
    function->setLinkage(GlobalValue::InternalLinkage);
    function->addFnAttr(Attribute::NoInline);
    if (function->getReturnType()->isVoidTy()) function->setMemoryEffects(MemoryEffects::unknown());
    Builder builder(append_block(*function));
    define(builder, *function);
  }
}

} // namespace specfold::codegen::checks
