#pragma once

#include "specfold/error.hpp"

#include <functional>

namespace llvm {
class LLVMContext;
} // namespace llvm

namespace specfold::llvm_host {

/// Runs `work` with a context of its own, so that compilations can run in parallel.
///
/// Where LLVM would print an error or end the process, this throws `code` with LLVM's message.
/// LLVM cannot unwind from such a failure, so whatever `work` had allocated is abandoned: it must
/// hold no lock.
void with_context(errc code, const std::function<void(llvm::LLVMContext&)>& work);

} // namespace specfold::llvm_host
