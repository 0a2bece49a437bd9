#include "codegen/common/index_sum.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen {
namespace {

using namespace llvm::PatternMatch;
using llvm::APInt;
using llvm::Value;

constexpr unsigned max_depth = 10;

IndexSum split(llvm::IRBuilderBase& builder, Value* index, unsigned depth) {
  const unsigned bits = index->getType()->getIntegerBitWidth();
  const APInt* number = nullptr;
  if (match(index, m_APInt(number))) return {builder.getIntN(bits, 0), *number};
  IndexSum whole{index, APInt::getZero(bits)};
  if (depth == max_depth) return whole;

  Value* left = nullptr;
  Value* right = nullptr;
  const bool subtracts = match(index, m_Sub(m_Value(left), m_Value(right)));
  if (subtracts || match(index, m_AddLike(m_Value(left), m_Value(right)))) {
    const IndexSum a = split(builder, left, depth + 1);
    const IndexSum b = split(builder, right, depth + 1);
    if (a.variable == left && b.variable == right) return whole;
    const APInt total = subtracts ? a.constant - b.constant : a.constant + b.constant;
    if (match(b.variable, m_Zero())) return {a.variable, total};
    return {subtracts ? builder.CreateSub(a.variable, b.variable)
                      : builder.CreateAdd(a.variable, b.variable),
            total};
  }

  const bool shifts = match(index, m_Shl(m_Value(left), m_APInt(number)));
  if (!shifts && !match(index, m_Mul(m_Value(left), m_APInt(number)))) return whole;
  const IndexSum a = split(builder, left, depth + 1);
  if (a.variable == left) return whole;
  Value* factor = builder.getInt(*number);
  if (shifts) return {builder.CreateShl(a.variable, factor), a.constant << *number};
  return {builder.CreateMul(a.variable, factor), a.constant * *number};
}

} // namespace

IndexSum split_index(llvm::IRBuilderBase& builder, Value* index) {
  return split(builder, index, 0);
}

} // namespace specfold::codegen
