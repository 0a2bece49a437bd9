#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace specfold::frontend {

/// A block holds the address of its code, which SPIR-V cannot express. Only `enqueue_kernel` reads
/// it, since clang knows the block at each call, so it becomes null.
void drop_block_addresses(llvm::Module& module);

} // namespace specfold::frontend
