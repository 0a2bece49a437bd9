#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen {

/// An unrolled loop may test the same argument in every round, as in `if (beta == 0)`. This gives
/// such a run one test and two straight copies, once the dead branches have been simplified away.
void merge_repeated_branches(llvm::Function& kernel);

} // namespace specfold::codegen
