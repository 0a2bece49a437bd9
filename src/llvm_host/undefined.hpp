#pragma once

namespace llvm {
class Constant;
class Function;
} // namespace llvm

namespace specfold::llvm_host {

/// `constant`, with zero for whatever in it is `undef` or poison.
llvm::Constant* with_zeros_for_undefined(llvm::Constant* constant);

/// LLVM's passes read an unset variable as `undef`, which may differ at each use, and delete the
/// code that branches on it. This makes it zero, and is the pass "undef-to-zero" of `Passes`.
/// Returns whether anything changed.
bool undef_to_zero(llvm::Function& function);

} // namespace specfold::llvm_host
