#pragma once

#include "codegen/cpu/analysis/divergence.hpp"

#include <optional>

namespace specfold::codegen::cpu {

/// Lane N of an integer or pointer is lane 0 plus N steps.
struct Stride {
  static constexpr unsigned all_bits = 64;

  std::int64_t step = 0;
  /// How many low bits are sure to follow the rule. Extending a 32-bit index keeps 32, since it may
  /// wrap between two lanes; `i % n` keeps none, though it follows the rule in most vectors.
  unsigned sure_bits = all_bits;

  bool is_exact() const { return sure_bits == all_bits; }
  bool operator==(const Stride&) const = default;
};

/// Finds the strides among the values that vary across lanes.
class Strides {
public:
  Strides(const BlockTree& tree, const Divergence& divergence, unsigned width);

  /// A uniform value has an exact step of zero.
  std::optional<Stride> of(const llvm::Value* value) const;

  /// An extension whose operand cannot wrap, so that sign extension of lane 0 gives the rest.
  bool is_safe_extension(const llvm::Instruction& instruction) const;

private:
  /// A comparison whose result changes at one place along a row, so most vectors agree on it.
  bool is_border_test(const llvm::Value* condition) const;
  std::optional<Stride> infer(const llvm::Instruction& instruction) const;
  std::optional<Stride> infer_phi(const llvm::PHINode& phi) const;
  std::optional<Stride> infer_binary(const llvm::BinaryOperator& operation) const;
  std::optional<Stride> infer_bitwise(const llvm::BinaryOperator& operation, Stride left,
                                      Stride right) const;
  std::optional<Stride> infer_address(const llvm::GetElementPtrInst& address) const;
  std::optional<Stride> infer_choice(llvm::ArrayRef<const llvm::Value*> values) const;
  /// A period this long leaves most vectors within one period.
  bool outlasts_vector(std::uint64_t period, std::int64_t step) const;

  const Divergence& divergence_;
  unsigned width_;
  /// A value that is absent has not been visited yet.
  llvm::DenseMap<const llvm::Value*, std::optional<Stride>> strides_;
};

} // namespace specfold::codegen::cpu
