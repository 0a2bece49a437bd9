#pragma once

#include "specfold/reflection.hpp"

namespace llvm {
class Module;
} // namespace llvm

/// The tools that run after post-link are DPC++'s, whose LLVM is a version older than ours.
namespace specfold::frontend {

/// Removes the hints whose new form they cannot read.
void remove_newer_hints(llvm::Module& module);

/// Leaves out the fields that debug information has gained since, where they are zero.
Bytes write_bitcode(const llvm::Module& module);

} // namespace specfold::frontend
