#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen::cpu {

/// Whether a loop looks like a spin lock. A lane that held the lock could not release it until the
/// others had left the loop in which they wait for it.
bool may_wait_for_others(llvm::Function& function);

} // namespace specfold::codegen::cpu
