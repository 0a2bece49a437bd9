#pragma once

#include "codegen/cpu/kernel.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

/// Builds the loops over groups and vectors, whose counters the `Index` placeholders stand for.
class Sweep {
public:
  /// A span is one group, or with `joins_groups` the whole row, which then lies along the lanes.
  Sweep(const Kernel& kernel, const VectorShape& shape, llvm::IRBuilderBase& builder,
        bool joins_groups);

  unsigned row_dimension() const { return order_[0]; }

  void for_each_span(llvm::function_ref<void()> body);
  /// Only within a span.
  void for_each_vector(llvm::function_ref<void()> body);

  void replace_indices() const;

private:
  llvm::Value* read_row(std::size_t offset, unsigned index = 0) const;

  const Kernel& kernel_;
  const VectorShape& shape_;
  llvm::IRBuilderBase& builder_;
  bool joins_groups_;
  std::array<unsigned, 3> order_{0, 1, 2}; ///< Of the dimensions, from the innermost loop.
  std::array<llvm::AllocaInst*, 3> group_ids_{};
  std::array<llvm::AllocaInst*, 3> vector_ids_{};
  llvm::Value* span_start_ = nullptr;
  llvm::Value* span_length_ = nullptr;
};

} // namespace specfold::codegen::cpu
