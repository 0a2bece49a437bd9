#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/InlineAsm.h>

namespace specfold::codegen::nvptx {

// LLVM's own intrinsic wants to trace its handle back to a parameter, which no constant is.
void lower_textures(llvm::Function& kernel) {
  for (llvm::CallInst* call : find_calls(kernel, Builtin::filter_texture)) {
    Builder builder(call);
    llvm::Type* real = builder.getFloatTy();
    auto* signature = llvm::FunctionType::get(llvm::StructType::get(real, real, real, real),
                                              call->getFunctionType()->params(), false);
    llvm::CallInst* fetch = builder.CreateCall(
        llvm::InlineAsm::get(signature, "tex.2d.v4.f32.f32 {$0, $1, $2, $3}, [$4, {$5, $6}];",
                             "=f,=f,=f,=f,l,f,f", /*hasSideEffects=*/false),
        llvm::to_vector_of<llvm::Value*>(call->args()));
    fetch->setAttributes(call->getCalledFunction()->getAttributes().removeFnAttribute(
        kernel.getContext(), llvm::Attribute::Speculatable));
    llvm::Value* channels = llvm::PoisonValue::get(call->getType());
    for (unsigned channel = 0; channel < 4; ++channel)
      channels = builder.CreateInsertElement(channels, builder.CreateExtractValue(fetch, channel),
                                             channel);
    replace(*call, channels);
  }
}

} // namespace specfold::codegen::nvptx
