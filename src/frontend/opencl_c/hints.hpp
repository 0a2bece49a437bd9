#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// LLVM obeys `always_inline` and `#pragma unroll N` at any cost, even all of the memory. This
/// drops them where the code would grow far past what a kernel may hold.
void drop_ruinous_hints(llvm::Module& module);

} // namespace specfold::frontend
