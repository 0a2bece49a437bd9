#pragma once

#include "codegen/common/request.hpp"
#include "codegen/cpu/simd.hpp"

namespace llvm {
class Argument;
class Function;
class IRBuilderBase;
class Value;
} // namespace llvm

namespace specfold::codegen::cpu {

/// A kernel on its way through the pipeline. `function` runs one work-item at first, then one
/// vector of them, and in the end a row of groups.
struct Kernel {
  /// What `function` takes after the kernel's own parameters.
  enum class Extra : std::uint8_t { context, row };

  const Request& request;
  Simd simd;
  llvm::Function* function = nullptr;

  const LaunchFacts& facts() const { return request.facts; }
  llvm::Argument* argument(Extra extra) const;

  /// The i64 at `offset` in the `LaunchContext`, or entry `dimension` of the array there.
  llvm::Value* read_context(llvm::IRBuilderBase& builder, std::size_t offset,
                            unsigned dimension = 0) const;
  /// An i32, which is a constant where the facts give it.
  llvm::Value* group_size(llvm::IRBuilderBase& builder, unsigned dimension) const;
};

/// How the work-items of a group are dealt into vectors.
struct VectorShape {
  unsigned width = 1;
  /// Lanes run along this dimension, and each row starts a new vector.
  unsigned dimension = 0;
  /// Lanes follow the linear local ID instead, across the ends of rows.
  bool is_linear = false;

  /// How many vectors a group has in `along`, as an i32.
  llvm::Value* count(const Kernel& kernel, llvm::IRBuilderBase& builder, unsigned along) const;
  /// The work-items that are dealt out together: a row, or the whole group. An i32.
  llvm::Value* run_length(const Kernel& kernel, llvm::IRBuilderBase& builder) const;
};

} // namespace specfold::codegen::cpu
