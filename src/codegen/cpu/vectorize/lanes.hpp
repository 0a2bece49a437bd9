#pragma once

#include "codegen/cpu/analysis/strides.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/simd.hpp"

#include <map>

namespace specfold::codegen::cpu {

struct VectorizeOptions {
  unsigned width = 1;
  Simd simd;
  bool small_buffers = false; ///< As in `LaunchFacts`.
  bool shares_maths = false;  ///< See `call_shared_math`.
};

/// Metadata on a private array whose lanes' copies alternate element by element.
inline constexpr llvm::StringLiteral interleaved_mark = "specfold.interleaved";

/// The scalars of a value of `type`, depth first.
llvm::SmallVector<llvm::Type*, 4> leaf_types(llvm::Type* type);
Values split_into_leaves(llvm::IRBuilderBase& builder, llvm::Value* value);
llvm::Value* join_leaves(llvm::IRBuilderBase& builder, llvm::Type* type,
                         llvm::ArrayRef<llvm::Value*> leaves);

/// What a value of the scalar kernel has become.
struct Widened {
  /// A uniform value itself, or lane 0 of a strided one, whether or not that lane is active.
  llvm::Value* first = nullptr;
  /// For a stride that is not exact: whether this vector follows it.
  llvm::Value* follows_stride = nullptr;
  /// A vector for each leaf. Empty when `first` and an exact stride say it all.
  Values leaves;
};

/// The state that the parts of the vectorizer share: where code goes, which lanes are active there,
/// and what each value has become.
class Lanes {
public:
  Lanes(llvm::LLVMContext& context, const BlockTree& tree, const VectorizeOptions& options)
      : builder(context), tree(tree), divergence(tree, across_lanes),
        strides(tree, divergence, options.width), options(options) {}

  llvm::IRBuilder<> builder;
  const BlockTree& tree;
  const Divergence divergence;
  const Strides strides;
  const VectorizeOptions& options;
  /// Never empty where code has an effect or could trap.
  llvm::Value* mask = nullptr;
  /// No access so far is a gather or a scatter in the usual case.
  bool is_dense = true;

  unsigned width() const { return options.width; }
  bool varies(const llvm::Value* value) const { return divergence.varies(value); }
  llvm::VectorType* vector_of(llvm::Type* scalar) const;

  /// The stride that `value` is likely to follow within each run of `length` lanes.
  std::optional<Stride> stride_in_runs(const llvm::Value* value, unsigned length);

  void define(const llvm::Value* original, Widened widened) {
    widened_[original] = std::move(widened);
  }

  llvm::Value* first(llvm::Value* original) const;
  llvm::Value* follows_stride(llvm::Value* original);
  Values leaves(llvm::Value* original);
  /// For a value that has one leaf.
  llvm::Value* vector(llvm::Value* original) { return leaves(original).front(); }

  llvm::Value* splat(llvm::Value* scalar) { return builder.CreateVectorSplat(width(), scalar); }
  /// `first`, `first + step`, `first + 2 * step` and so on.
  llvm::Value* ramp(llvm::Value* first, std::int64_t step);

  /// Room for one vector of 64-bit lanes. Equal numbers give the same memory.
  llvm::Value* temporary(unsigned number);

private:
  llvm::DenseMap<const llvm::Value*, Widened> widened_;
  Values temporaries_;
  std::map<unsigned, Strides> run_strides_;
};

} // namespace specfold::codegen::cpu
