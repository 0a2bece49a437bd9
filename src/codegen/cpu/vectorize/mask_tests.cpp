// A mask that compares IDs with a bound is tested at its ends, in scalar registers.

#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/masks.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

enum class Quantifier : bool { any, all };

/// Consecutive numbers that do not wrap, whether or not they have a sign.
struct Interval {
  Value* first;
  unsigned length;
};

std::optional<Interval> as_interval(Value* vector, const DataLayout& layout) {
  Value* start = nullptr;
  Constant* steps = nullptr;
  if (!match(vector, m_Add(m_Value(start), m_Constant(steps)))) return std::nullopt;
  const unsigned length = width_of(vector);
  for (unsigned lane = 0; lane < length; ++lane)
    if (!match(steps->getAggregateElement(lane), m_SpecificInt(lane))) return std::nullopt;
  Value* first = getSplatValue(start);
  if (first == nullptr || computeKnownBits(first, layout).countMinTrailingZeros() < Log2_32(length))
    return std::nullopt;
  return Interval{first, length};
}

Value* compare_ends(IRBuilderBase& builder, Quantifier quantifier, CmpInst::Predicate predicate,
                    Value* left, Value* right) {
  const auto interval = as_interval(left, builder.GetInsertBlock()->getDataLayout());
  Value* bound = getSplatValue(right);
  if (!interval || bound == nullptr) return nullptr;
  Type* type = bound->getType();

  if (ICmpInst::isEquality(predicate)) {
    const bool is_equal = predicate == CmpInst::ICMP_EQ;
    if (is_equal != (quantifier == Quantifier::any)) return builder.getInt1(!is_equal);
    return builder.CreateICmp(is_equal ? CmpInst::ICMP_ULT : CmpInst::ICMP_UGE,
                              builder.CreateSub(bound, interval->first),
                              ConstantInt::get(type, interval->length));
  }
  const bool holds_at_first = ICmpInst::isLT(predicate) || ICmpInst::isLE(predicate);
  const unsigned lane =
      holds_at_first == (quantifier == Quantifier::any) ? 0 : interval->length - 1;
  return builder.CreateICmp(
      predicate, builder.CreateAdd(interval->first, ConstantInt::get(type, lane)), bound);
}

/// Null where the mask has no such form.
Value* test_scalars(IRBuilderBase& builder, Quantifier quantifier, Value* mask,
                    unsigned depth = tuning::max_mask_depth) {
  if (Value* shared = getSplatValue(mask)) return shared;
  if (depth == 0) return nullptr;
  const bool is_any = quantifier == Quantifier::any;
  Value* left = nullptr;
  Value* right = nullptr;
  CmpPredicate predicate;

  if (match(mask, m_ICmp(predicate, m_Value(left), m_Value(right)))) {
    if (Value* result = compare_ends(builder, quantifier, predicate, left, right)) return result;
    return compare_ends(builder, quantifier, ICmpInst::getSwappedPredicate(predicate), right, left);
  }
  if (match(mask, m_Not(m_Value(left)))) {
    Value* opposite =
        test_scalars(builder, is_any ? Quantifier::all : Quantifier::any, left, depth - 1);
    return opposite != nullptr ? builder.CreateNot(opposite) : nullptr;
  }
  if (!match(mask, m_LogicalAnd(m_Value(left), m_Value(right))) ||
      (is_any && getSplatValue(left) == nullptr && getSplatValue(right) == nullptr))
    return nullptr;
  Value* first = test_scalars(builder, quantifier, left, depth - 1);
  Value* second = test_scalars(builder, quantifier, right, depth - 1);
  return first != nullptr && second != nullptr ? builder.CreateLogicalAnd(first, second) : nullptr;
}

} // namespace

Value* any_lane(IRBuilderBase& builder, Value* mask) {
  if (Value* result = test_scalars(builder, Quantifier::any, mask)) return result;
  return builder.CreateIsNotNull(mask_bits(builder, mask));
}

Value* all_lanes(IRBuilderBase& builder, Value* mask) {
  if (Value* result = test_scalars(builder, Quantifier::all, mask)) return result;
  Value* bits = mask_bits(builder, mask);
  return builder.CreateICmpEQ(bits, Constant::getAllOnesValue(bits->getType()));
}

} // namespace specfold::codegen::cpu
