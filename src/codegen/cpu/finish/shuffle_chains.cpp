// The x86 back end tries to merge each shuffle with every tree of others behind it. In a transpose
// that gains little, and takes most of the kernel's compile time.

#include "codegen/cpu/finish/finish.hpp"
#include "codegen/cpu/instructions.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// Whether it mixes two whole registers into one.
bool is_mix(const Value* value, unsigned bits) {
  const auto* shuffle = dyn_cast<ShuffleVectorInst>(value);
  return shuffle != nullptr && shuffle->getType()->getPrimitiveSizeInBits() == bits &&
         !shuffle->changesLength() && !shuffle->isSingleSource();
}

} // namespace

void part_shuffle_chains(Kernel& kernel) {
  if (!kernel.simd.is_x86) return;
  const unsigned bits = kernel.simd.bits;
  const auto mixes = [&](const Value* value) { return is_mix(value, bits); };
  auto shuffles = find_all<ShuffleVectorInst>(*kernel.function);
  erase_if(shuffles, [&](const Value* each) {
    return !mixes(each) || each->hasOneUse() || none_of(each->users(), mixes);
  });
  for (ShuffleVectorInst* shuffle : shuffles) {
    IRBuilder<> builder(shuffle);
    Type* floats = FixedVectorType::get(builder.getFloatTy(), bits / 32);
    Value* copy = builder.CreateBitCast(builder.Insert(shuffle->clone()), floats);
    replace(*shuffle,
            builder.CreateBitCast(builder.CreateArithmeticFence(copy, floats), shuffle->getType()));
  }
}

} // namespace specfold::codegen::cpu
