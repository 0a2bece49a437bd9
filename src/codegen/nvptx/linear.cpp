#include "codegen/nvptx/linear.hpp"

#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include <bit>

namespace specfold::codegen::nvptx {
namespace {

using MaybeLinear = std::optional<Linear>;

std::int64_t saturate(std::int64_t stride) { return std::clamp(stride, -Linear::far, Linear::far); }

MaybeLinear plus(const MaybeLinear& a, const MaybeLinear& b) {
  if (!a || !b) return std::nullopt;
  return Linear{saturate(a->stride + b->stride), std::min(a->aligned_bits, b->aligned_bits)};
}

MaybeLinear times(const MaybeLinear& form, std::int64_t factor) {
  if (!form) return std::nullopt;
  return Linear{saturate(form->stride * saturate(factor)),
                form->aligned_bits + std::countr_zero(static_cast<std::uint64_t>(factor))};
}

struct Estimator {
  MaybeLinear of(const llvm::Value* value, unsigned depth) const {
    using namespace llvm::PatternMatch;
    if (llvm::isa<llvm::ConstantInt>(value)) return Linear{};
    if (builtin_of(value) && variance.varies(value)) return Linear{1};
    if (depth++ == tuning::max_estimate_depth) return std::nullopt;
    if (const auto* step = llvm::dyn_cast<llvm::GEPOperator>(value)) return of(*step, depth);

    const llvm::Value* left = nullptr;
    const llvm::Value* right = nullptr;
    const llvm::APInt* constant = nullptr;
    if (match(value, m_AddLike(m_Value(left), m_Value(right))))
      return plus(of(left, depth), of(right, depth));
    if (match(value, m_Sub(m_Value(left), m_Value(right))))
      return plus(of(left, depth), times(of(right, depth), -1));
    if (!variance.varies(value))
      return Linear{0, llvm::computeKnownBits(value, layout).countMinTrailingZeros()};
    if (match(value, m_Mul(m_Value(left), m_APInt(constant))))
      return times(of(left, depth), constant->trySExtValue().value_or(Linear::far));
    if (match(value, m_Mul(m_Value(left), m_Value(right))) &&
        variance.varies(left) != variance.varies(right))
      return times(of(variance.varies(left) ? left : right, depth), Linear::far);
    if (match(value, m_Shl(m_Value(left), m_APInt(constant))))
      return times(of(left, depth), 1LL << constant->getLimitedValue(32));
    if (match(value, m_CombineOr(m_ZExtOrSExt(m_Value(left)), m_Trunc(m_Value(left)))) ||
        match(value, m_And(m_Value(left), m_SpecificInt(UINT32_MAX))) ||
        match(value, m_AShr(m_Shl(m_Value(left), m_SpecificInt(32)), m_SpecificInt(32))))
      return of(left, depth);
    return std::nullopt;
  }

  MaybeLinear of(const llvm::GEPOperator& step, unsigned depth) const {
    llvm::SmallMapVector<llvm::Value*, llvm::APInt, 4> terms;
    llvm::APInt offset(64, 0);
    if (!step.collectOffset(layout, 64, terms, offset)) return std::nullopt;
    MaybeLinear sum = of(step.getPointerOperand(), depth);
    for (const auto& [index, scale] : terms)
      sum = plus(sum, times(of(index, depth), scale.getSExtValue()));
    return sum;
  }

  const Variance& variance;
  const llvm::DataLayout& layout;
};

} // namespace

MaybeLinear linear_form(const llvm::Value* value, const Variance& variance,
                        const llvm::DataLayout& layout) {
  return Estimator{variance, layout}.of(value, 0);
}

} // namespace specfold::codegen::nvptx
