#include "codegen/nvptx/stages.hpp"
#include "support/fail.hpp"

namespace specfold::codegen::nvptx {
namespace {

constexpr unsigned max_printf_values = 32;

llvm::Value* to_generic(Builder& builder, llvm::Value* value) {
  if (!value->getType()->isPointerTy()) return value;
  return builder.CreateAddrSpaceCast(value, builder.getPtrTy());
}

/// Leaves the last byte of the zeroed `FailedAssertion::Text` alone.
void copy_text(Builder& builder, llvm::Value* to, llvm::Value* from) {
  llvm::BasicBlock* before = builder.GetInsertBlock();
  llvm::BasicBlock* loop = add_block(builder, "copy");
  llvm::BasicBlock* after = add_block(builder, "copied");
  builder.CreateCondBr(builder.CreateIsNull(from), after, loop);

  builder.SetInsertPoint(loop);
  llvm::PHINode* index = builder.CreatePHI(builder.getInt32Ty(), 2);
  llvm::Value* letter = builder.CreateLoad(builder.getInt8Ty(), builder.CreatePtrAdd(from, index));
  builder.CreateStore(letter, builder.CreatePtrAdd(to, index));
  llvm::Value* next = builder.CreateAdd(index, builder.getInt32(1));
  llvm::Value* full =
      builder.CreateICmpEQ(next, builder.getInt32(sizeof(FailedAssertion::Text) - 1));
  builder.CreateCondBr(builder.CreateOr(full, builder.CreateIsNull(letter)), after, loop);
  index->addIncoming(builder.getInt32(0), before);
  index->addIncoming(next, loop);
  builder.SetInsertPoint(after);
}

/// void (record, expression, file, line, function). CUDA's own `__assertfail` would print, and
/// leave the context unusable for the rest of the process.
llvm::Function& build_reporter(llvm::Module& module) {
  Builder builder(module.getContext());
  llvm::Type* pointer = builder.getPtrTy();
  llvm::Function& report = start_helper(builder, module, builder.getVoidTy(),
                                        {pointer, pointer, pointer, builder.getInt32Ty(), pointer});
  report.removeFnAttr(llvm::Attribute::AlwaysInline);
  const auto field = [&](std::size_t offset) {
    return builder.CreatePtrAdd(report.getArg(0), builder.getInt64(offset));
  };

  llvm::BasicBlock* claim = add_block(builder, "claim");
  llvm::BasicBlock* first = add_block(builder, "first");
  llvm::BasicBlock* done = add_block(builder, "done");
  llvm::Value* failed = field(offsetof(FailedAssertion, failed));
  // The record is in host memory, where a million exchanges would take seconds.
  llvm::Value* seen = builder.CreateLoad(builder.getInt32Ty(), failed, /*isVolatile=*/true);
  builder.CreateCondBr(builder.CreateIsNull(seen), claim, done);
  builder.SetInsertPoint(claim);
  seen = builder.CreateAtomicRMW(llvm::AtomicRMWInst::Xchg, failed, builder.getInt32(1), {},
                                 llvm::AtomicOrdering::Monotonic,
                                 module.getContext().getOrInsertSyncScopeID("device"));
  builder.CreateCondBr(builder.CreateIsNull(seen), first, done);

  builder.SetInsertPoint(first);
  builder.CreateStore(report.getArg(3), field(offsetof(FailedAssertion, line)));
  copy_text(builder, field(offsetof(FailedAssertion, expression)), report.getArg(1));
  copy_text(builder, field(offsetof(FailedAssertion, file)), report.getArg(2));
  copy_text(builder, field(offsetof(FailedAssertion, function)), report.getArg(4));
  builder.CreateBr(done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return report;
}

} // namespace

bool lower_printf(llvm::Function& kernel) {
  const auto calls = calls_to(kernel, Builtin::printf);
  for (llvm::CallInst* call : calls) {
    if (call->arg_size() > max_printf_values + 1)
      fail(errc::kernel_not_supported, "CUDA's printf takes at most {} values, not {}",
           max_printf_values, call->arg_size() - 1);
    Builder builder(call);
    llvm::SmallVector<llvm::Value*> values;
    llvm::SmallVector<llvm::Type*> types;
    for (llvm::Value* argument : llvm::drop_begin(call->args())) {
      values.push_back(to_generic(builder, argument));
      types.push_back(values.back()->getType());
    }

    llvm::Value* buffer = llvm::ConstantPointerNull::get(builder.getPtrTy());
    if (!values.empty()) {
      auto* record = llvm::StructType::get(kernel.getContext(), types);
      buffer = Builder(&kernel.getEntryBlock().front()).CreateAlloca(record);
      for (auto [index, value] : llvm::enumerate(values))
        builder.CreateStore(value, builder.CreateStructGEP(record, buffer, index));
    }
    const llvm::FunctionCallee vprintf = kernel.getParent()->getOrInsertFunction(
        "vprintf", builder.getInt32Ty(), builder.getPtrTy(), builder.getPtrTy());
    llvm::Value* count =
        builder.CreateCall(vprintf, {to_generic(builder, call->getArgOperand(0)), buffer});
    // OpenCL's printf gives 0 or -1.
    replace(*call, builder.CreateAShr(count, 31));
  }
  return !calls.empty();
}

bool lower_assertions(llvm::Function& kernel) {
  const auto calls = calls_to(kernel, Builtin::assertion_failed);
  if (calls.empty()) return false;
  llvm::Function& report = build_reporter(*kernel.getParent());
  for (llvm::CallInst* call : calls) {
    Builder builder(call);
    llvm::SmallVector<llvm::Value*> arguments{
        read_context(builder, offsetof(LaunchContext, assertion), builder.getPtrTy())};
    for (llvm::Value* argument : call->args()) arguments.push_back(to_generic(builder, argument));
    replace(*call, builder.CreateCall(&report, arguments));
  }
  return true;
}

} // namespace specfold::codegen::nvptx
