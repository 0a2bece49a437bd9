#pragma once

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::postlink {

/// Rewrites what has no counterpart in SPIR-V. Afterwards every block is reachable, an address
/// computation has one index, and a phi takes its pointers and constant expressions from bitcasts.
void prepare_for_spirv(llvm::Function& function);

} // namespace specfold::postlink
