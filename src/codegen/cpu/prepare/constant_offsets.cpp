// `p[i + 1]` is not `(p + i)[1]` to LLVM, because a 32-bit sum may wrap before it is extended. But
// an access lies within its object, and in a small object that leaves no room for a wrap.

#include "codegen/common/index_sum.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;
using namespace llvm::PatternMatch;

namespace {

constexpr std::int64_t max_offset = (std::int64_t{1} << 31) - LaunchFacts::small_buffer_bytes;

/// Rebuilds a chain of in-bounds steps without their constants, which it adds to `offset`.
Value* strip_constants(IRBuilderBase& builder, Value* pointer, std::int64_t& offset) {
  auto* step = dyn_cast<GetElementPtrInst>(pointer);
  if (step == nullptr || !step->isInBounds() || step->getNumIndices() != 1) return pointer;
  Value* base = strip_constants(builder, step->getPointerOperand(), offset);
  Type* element = step->getSourceElementType();
  const auto size = static_cast<std::int64_t>(step->getDataLayout().getTypeAllocSize(element));

  Value* index = step->getOperand(1);
  Value* narrow = isa<SExtInst, ZExtInst>(index) ? cast<CastInst>(index)->getOperand(0) : index;
  if (narrow->getType()->isIntegerTy(32) || narrow->getType()->isIntegerTy(64)) {
    const IndexSum sum = split_index(builder, narrow);
    const std::int64_t count = sum.constant.getSExtValue();
    if (count != 0 && size != 0 && count > -max_offset / size && count < max_offset / size) {
      offset += count * size;
      index = builder.CreateSExt(sum.variable, index->getType());
    }
  }
  if (match(index, m_Zero())) return base;
  if (base == step->getPointerOperand() && index == step->getOperand(1)) return pointer;
  return builder.CreateGEP(element, base, index);
}

} // namespace

void split_constant_offsets(Kernel& kernel) {
  // So that `p[i]` has the same base as `p[i + 1]` will.
  for (ZExtInst* index : find_all<ZExtInst>(*kernel.function))
    if (index->hasNonNeg() && all_of(index->users(), IsaPred<GetElementPtrInst>))
      replace(*index, IRBuilder<>(index).CreateSExt(index->getOperand(0), index->getType()));

  for (Instruction* access : find_all<Instruction>(*kernel.function)) {
    Value* pointer = getLoadStorePointerOperand(access);
    if (pointer == nullptr || !all_of(objects_of(pointer), [&](const Value* object) {
          return is_small_object(object, kernel.facts().small_buffers);
        }))
      continue;
    IRBuilder<> builder(access);
    std::int64_t offset = 0;
    Value* base = strip_constants(builder, pointer, offset);
    if (base != pointer)
      access->setOperand(isa<StoreInst>(access) ? 1 : 0,
                         builder.CreatePtrAdd(base, builder.getInt64(offset)));
  }
}

} // namespace specfold::codegen::cpu
