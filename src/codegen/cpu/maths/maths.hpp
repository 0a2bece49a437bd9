#pragma once

#include "codegen/cpu/simd.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

/// One of the functions of `spirv_to_llvm::call_math`, on scalars or on vectors whose length is any
/// power of two. A lane's result depends neither on the length nor on the other lanes, which may
/// hold anything. The builder is at the end of an unfinished block, and may be left in another.
llvm::Value* build_math(llvm::IRBuilderBase& builder, const Simd& simd, llvm::StringRef name,
                        llvm::ArrayRef<llvm::Value*> arguments);

/// The same, as a call to a copy that the whole module shares, unless it is very short.
llvm::Value* call_shared_math(llvm::IRBuilderBase& builder, const Simd& simd, llvm::StringRef name,
                              llvm::ArrayRef<llvm::Value*> arguments);

/// Whether `function` calls so many long ones that they should be shared.
bool has_many_maths(llvm::Function& function);

} // namespace specfold::codegen::cpu
