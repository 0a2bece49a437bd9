#pragma once

// What a kernel can learn from others while it runs. Both take the translator's address spaces.

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::codegen {

/// No one else sees private memory, so `volatile` there only keeps arithmetic from being merged.
void relax_private_volatiles(llvm::Function& kernel);

/// It can come to see what the host, or another kernel, writes while it runs. Even a buffer that it
/// only reads may then change.
bool acquires_from_outside(const llvm::Function& kernel);

} // namespace specfold::codegen
