#pragma once

#include <llvm/ADT/APInt.h>

namespace llvm {
class IRBuilderBase;
class Value;
} // namespace llvm

namespace specfold::codegen {

/// An index as `variable + constant`, in the wrapping arithmetic of its type.
struct IndexSum {
  llvm::Value* variable;
  llvm::APInt constant;
};

/// Gathers the constants of a scalar integer's sums and multiples. Builds nothing if it has none.
IndexSum split_index(llvm::IRBuilderBase& builder, llvm::Value* index);

} // namespace specfold::codegen
