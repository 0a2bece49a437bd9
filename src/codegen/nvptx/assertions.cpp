#include "codegen/nvptx/stages.hpp"

namespace specfold::codegen::nvptx {
namespace {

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

bool lower_assertions(llvm::Function& kernel) {
  const auto calls = find_calls(kernel, Builtin::assertion_failed);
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
