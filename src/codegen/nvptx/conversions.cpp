// The hardware converts a byte or a short to a float at an eighth of the rate at which it adds.

#include "codegen/nvptx/stages.hpp"
#include "codegen/nvptx/tuning.hpp"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownBits.h>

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
  const auto shifted = m_LShr(m_Value(word), m_ConstantInt(shift));
  const bool is_byte = match(number, m_And(shifted, m_SpecificInt(0xFF))) ||
                       (number->getType()->isIntegerTy(8) && match(number, m_Trunc(shifted))) ||
                       (match(number, shifted) && shift == 24);
  if (is_byte && word->getType()->isIntegerTy(32) && shift % 8 == 0 && shift < 32)
    return builder.CreateIntrinsic(
        llvm::Intrinsic::nvvm_prmt,
        {word, builder.getInt32(power_bits), builder.getInt32(0x7440 + (shift / 8))});
  return builder.CreateOr(
      builder.CreateZExtOrTrunc(number, number->getType()->getWithNewBitWidth(32)), power_bits);
}

} // namespace

void convert_by_subtracting(llvm::Function& kernel) {
  for (llvm::BasicBlock& block : kernel) {
    const auto conversions = llvm::to_vector(
        llvm::make_pointer_range(llvm::make_filter_range(block, converts_small_number)));
    if (conversions.size() * tuning::conversion_cost < block.size()) continue;
    for (llvm::Instruction* conversion : conversions) {
      Builder builder(conversion);
      llvm::Type* type = conversion->getType();
      llvm::Value* sum =
          builder.CreateBitCast(in_mantissa(builder, conversion->getOperand(0)), type);
      conversion->replaceAllUsesWith(builder.CreateFSub(sum, llvm::ConstantFP::get(type, 0x1p23)));
      conversion->eraseFromParent();
    }
  }
}

} // namespace specfold::codegen::nvptx
