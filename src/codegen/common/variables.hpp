#pragma once

#include <vector>

namespace llvm {
class AllocaInst;
class Function;
} // namespace llvm

namespace specfold::codegen {

/// Makes every value that passes between blocks a variable on the stack, which starts as zero.
/// Edges can then be moved with no regard for SSA form.
std::vector<llvm::AllocaInst*> move_values_to_variables(llvm::Function& function);
void move_variables_to_values(llvm::Function& function,
                              const std::vector<llvm::AllocaInst*>& variables);

} // namespace specfold::codegen
