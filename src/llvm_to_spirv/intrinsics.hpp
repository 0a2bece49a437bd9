#pragma once

namespace llvm {
class IntrinsicInst;
class Value;
} // namespace llvm

namespace specfold::llvm_to_spirv {

/// Writes, in front of `call`, the same in what SPIR-V has. Null for an intrinsic that stays.
llvm::Value* expand_intrinsic(llvm::IntrinsicInst& call);

} // namespace specfold::llvm_to_spirv
