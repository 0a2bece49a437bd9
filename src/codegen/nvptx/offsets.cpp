#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

/// Well inside what `small_buffer_bytes` leaves of 2^31.
constexpr unsigned small_constant_bits = 23;
constexpr unsigned max_depth = 8;

/// An i32 as `rest + constant`, modulo 2^32.
struct Sum {
  Value* rest;
  llvm::APInt constant{32, 0};
};

Sum split(Builder& builder, Value* value, unsigned depth = 0) {
  const llvm::APInt* constant = nullptr;
  if (match(value, m_APInt(constant))) return {builder.getInt32(0), *constant};
  if (depth == max_depth) return {value};

  Value* left = nullptr;
  Value* right = nullptr;
  const bool subtracts = match(value, m_Sub(m_Value(left), m_Value(right)));
  if (subtracts || match(value, m_AddLike(m_Value(left), m_Value(right)))) {
    const Sum a = split(builder, left, depth + 1);
    const Sum b = split(builder, right, depth + 1);
    if (a.rest == left && b.rest == right) return {value};
    const llvm::APInt total = subtracts ? a.constant - b.constant : a.constant + b.constant;
    if (match(b.rest, m_Zero())) return {a.rest, total};
    return {subtracts ? builder.CreateSub(a.rest, b.rest) : builder.CreateAdd(a.rest, b.rest),
            total};
  }

  const bool shifts = match(value, m_Shl(m_Value(left), m_APInt(constant)));
  if (!shifts && !match(value, m_Mul(m_Value(left), m_APInt(constant)))) return {value};
  const Sum a = split(builder, left, depth + 1);
  if (a.rest == left) return {value};
  Value* factor = builder.getInt(*constant);
  if (shifts) return {builder.CreateShl(a.rest, factor), a.constant << *constant};
  return {builder.CreateMul(a.rest, factor), a.constant * *constant};
}

/// An access that is in bounds has a small index, to which a small constant adds without wrapping.
void rewrite(llvm::Instruction& access, llvm::Use& pointer, const LaunchFacts& facts) {
  llvm::SmallMapVector<Value*, llvm::APInt, 4> terms;
  llvm::APInt offset(64, 0);
  Value* base = pointer;
  while (auto* step = llvm::dyn_cast<llvm::GEPOperator>(base)) {
    if (!step->collectOffset(access.getDataLayout(), 64, terms, offset)) return;
    base = step->getPointerOperand();
  }
  const bool small = base->getType()->getPointerAddressSpace() == shared_space
                         ? llvm::isa<llvm::GlobalVariable>(base)
                         : facts.small_buffers && llvm::isa<llvm::Argument>(base);
  if (!small || terms.size() != 1 || !offset.isSignedIntN(small_constant_bits)) return;
  const auto& [extended, scale] = terms.front();
  Value* index = nullptr;
  if (!match(extended, m_ZExtOrSExt(m_Value(index))) || !index->getType()->isIntegerTy(32) ||
      scale.isZero() || !scale.isSignedIntN(small_constant_bits))
    return;

  Builder builder(&access);
  Sum sum = split(builder, index);
  if (!sum.constant.isSignedIntN(small_constant_bits)) sum = {index};
  Value* bytes =
      builder.CreateMul(builder.CreateSExt(sum.rest, builder.getInt64Ty()), builder.getInt(scale));
  pointer = builder.CreatePtrAdd(builder.CreatePtrAdd(base, bytes),
                                 builder.getInt(offset + (sum.constant.sext(64) * scale)));
}

} // namespace

void split_constant_offsets(llvm::Function& kernel, const LaunchFacts& facts) {
  for (llvm::Instruction& access : llvm::instructions(kernel)) {
    if (llvm::isa<llvm::LoadInst>(access))
      rewrite(access, access.getOperandUse(llvm::LoadInst::getPointerOperandIndex()), facts);
    if (llvm::isa<llvm::StoreInst>(access))
      rewrite(access, access.getOperandUse(llvm::StoreInst::getPointerOperandIndex()), facts);
  }
}

} // namespace specfold::codegen::nvptx
