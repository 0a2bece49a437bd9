#pragma once

#include "codegen/common/request.hpp"

namespace llvm {
class Function;
} // namespace llvm

namespace specfold::llvm_host {
class Passes;
} // namespace specfold::llvm_host

namespace specfold::codegen {

/// DPC++ rounds an uneven range up, passes the true one first, and wraps the kernel in a loop that
/// steps through it by the global size. Where the launch covers that range the loop has one round,
/// and this removes it. `kernel` is as it was translated.
void unwrap_rounded_range(llvm::Function& kernel, const Request& request,
                          llvm_host::Passes& passes);

} // namespace specfold::codegen
