// The hardware converts a byte or a short to a float at an eighth of the rate at which it adds.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

#include <cmath>

namespace specfold::codegen::nvptx {
namespace {

bool converts_small_number(const llvm::Instruction& instruction) {
  if (!llvm::isa<llvm::UIToFPInst, llvm::SIToFPInst>(instruction) ||
      !instruction.getType()->getScalarType()->isFloatTy())
    return false;
  const llvm::KnownBits known =
      llvm::computeKnownBits(instruction.getOperand(0), instruction.getDataLayout());
  return known.countMaxActiveBits() <= 16 &&
         (llvm::isa<llvm::UIToFPInst>(instruction) || known.isNonNegative());
}

/// The bits of 2^23 + `number`. A byte of a word gets there in one permutation.
llvm::Value* in_mantissa(Builder& builder, llvm::Value* number) {
  using namespace llvm::PatternMatch;
  constexpr std::uint32_t power_bits = 0x4B000000;
  llvm::Value* word = nullptr;
  std::uint64_t shift = 0;
  const auto shifted = m_CombineOr(m_LShr(m_Value(word), m_ConstantInt(shift)), m_Value(word));
  const bool is_byte = match(number, m_And(shifted, m_SpecificInt(0xFF))) ||
                       (number->getType()->isIntegerTy(8) && match(number, m_Trunc(shifted))) ||
                       (match(number, m_LShr(m_Value(word), m_ConstantInt(shift))) && shift == 24);
  if (is_byte && word->getType()->isIntegerTy(32) && shift % 8 == 0 && shift < 32)
    return builder.CreateIntrinsic(
        llvm::Intrinsic::nvvm_prmt,
        {word, builder.getInt32(power_bits), builder.getInt32(0x7440 + (shift / 8))});
  return builder.CreateOr(
      builder.CreateZExtOrTrunc(number, number->getType()->getWithNewBitWidth(32)), power_bits);
}

void replace_conversion(llvm::Instruction& conversion) {
  using namespace llvm::PatternMatch;
  Builder builder(&conversion);
  llvm::Type* type = conversion.getType();
  llvm::Value* sum = builder.CreateBitCast(in_mantissa(builder, conversion.getOperand(0)), type);
  // Scaling the power is exact, so the fused form rounds as the product alone does.
  for (llvm::User* user : llvm::to_vector(conversion.users())) {
    const llvm::APFloat* scale = nullptr;
    if (!match(user, m_FMul(m_Specific(&conversion), m_APFloat(scale)))) continue;
    const float offset = -0x1p23F * scale->convertToFloat();
    if (offset >= 0 || !std::isfinite(offset)) continue;
    user->replaceAllUsesWith(
        builder.CreateFMA(sum, user->getOperand(1), llvm::ConstantFP::get(type, offset)));
    llvm::cast<llvm::Instruction>(user)->eraseFromParent();
  }
  conversion.replaceAllUsesWith(builder.CreateFSub(sum, llvm::ConstantFP::get(type, 0x1p23)));
  conversion.eraseFromParent();
}

} // namespace

void convert_by_subtracting(llvm::Function& kernel) {
  for (llvm::BasicBlock& block : kernel) {
    const auto conversions = llvm::to_vector(
        llvm::make_pointer_range(llvm::make_filter_range(block, converts_small_number)));
    if (conversions.size() * tuning::conversion_cost < block.size()) continue;
    for (llvm::Instruction* conversion : conversions) replace_conversion(*conversion);
  }
}

} // namespace specfold::codegen::nvptx
