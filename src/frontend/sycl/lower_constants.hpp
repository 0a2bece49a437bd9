#pragma once

#include "frontend/sycl/descriptors.hpp"

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

enum class Lowering : std::uint8_t {
  native,    ///< To calls that stand for SPIR-V's specialization constants, one for each leaf.
  emulation, ///< To loads from a buffer.
  defaults,  ///< To the default values.
};

/// Replaces every read of a constant, and describes the constants in the module's metadata.
/// False if there are none.
bool lower_constants(llvm::Module& module, Lowering lowering);

/// What the metadata says, whether `lower_constants` or DPC++ wrote it.
std::vector<DescribedConstant> lowered_constants(const llvm::Module& module);

/// DPC++ loads an emulated struct whole, so its SPIR-V does not tell padding from arrays of bytes.
/// This leaves the padding out of such loads, as `lower_constants` does.
void skip_emulated_padding(llvm::Module& module);

} // namespace specfold::frontend
