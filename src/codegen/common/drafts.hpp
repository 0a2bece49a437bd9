#pragma once

// A draft may run several times as long as the first code would, so it is made only for a launch
// that is known to be short.

#include <llvm/ADT/STLFunctionalExtras.h>

#include <cstdint>

namespace llvm {
class Function;
class Instruction;
} // namespace llvm

namespace specfold::codegen {

/// Roughly how many machine instructions an operation becomes.
using Weigher = llvm::function_ref<std::uint64_t(const llvm::Instruction&)>;

/// Throws `errc::feature_not_supported` unless a work-item is proved to stay within `allowance`,
/// which is `Knobs::draft`.
void check_draft(llvm::Function& kernel, std::uint32_t allowance, Weigher weight);

} // namespace specfold::codegen
