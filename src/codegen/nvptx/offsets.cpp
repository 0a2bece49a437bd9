#include "codegen/common/index_sum.hpp"
#include "codegen/nvptx/stages.hpp"

#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {
namespace {

using namespace llvm::PatternMatch;
using llvm::Value;

/// Well inside what `small_buffer_bytes` leaves of 2^31.
constexpr unsigned small_constant_bits = 23;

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
  IndexSum sum = split_index(builder, index);
  if (!sum.constant.isSignedIntN(small_constant_bits)) sum = {index, llvm::APInt::getZero(32)};
  Value* bytes = builder.CreateMul(builder.CreateSExt(sum.variable, builder.getInt64Ty()),
                                   builder.getInt(scale));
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
