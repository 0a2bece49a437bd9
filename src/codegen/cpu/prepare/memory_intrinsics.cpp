#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// A private array is interleaved by its elements, so those are the units to move.
std::uint64_t preferred_unit(const MemIntrinsic& call) {
  for (const Value* pointer : {call.getArgOperand(0), call.getArgOperand(1)}) {
    const auto* array = dyn_cast<AllocaInst>(getUnderlyingObject(pointer));
    if (array == nullptr) continue;
    Type* element = array->getAllocatedType();
    while (element->getNumContainedTypes() != 0) element = element->getContainedType(0);
    return std::clamp<std::uint64_t>(call.getDataLayout().getTypeAllocSize(element), 1, 8);
  }
  return 4;
}

void move_units(IRBuilderBase& builder, MemIntrinsic& call, std::uint64_t length) {
  const auto* copy = dyn_cast<MemCpyInst>(&call);
  const std::uint64_t unit = MinAlign(preferred_unit(call), length);
  IntegerType* type = builder.getIntNTy(8 * unit);
  const auto aligned = [&](MaybeAlign whole) { return commonAlignment(whole.valueOrOne(), unit); };

  const auto move = [&](Value* index) {
    Value* value = call.getArgOperand(1);
    if (copy != nullptr)
      value = builder.CreateAlignedLoad(type, builder.CreateInBoundsGEP(type, value, index),
                                        aligned(copy->getSourceAlign()));
    else
      value = builder.CreateMul(builder.CreateZExt(value, type),
                                builder.getInt(APInt::getSplat(8 * unit, APInt(8, 1))));
    builder.CreateAlignedStore(value, builder.CreateInBoundsGEP(type, call.getRawDest(), index),
                               aligned(call.getDestAlign()));
  };
  const std::uint64_t count = length / unit;
  if (count > tuning::max_straight_units) return repeat(builder, builder.getInt64(count), move);
  for (std::uint64_t index = 0; index < count; ++index) move(builder.getInt64(index));
}

} // namespace

void expand_memory_intrinsics(Kernel& kernel) {
  for (MemIntrinsic* call : find_all<MemIntrinsic>(*kernel.function)) {
    const auto* length = dyn_cast<ConstantInt>(call->getLength());
    if (length == nullptr || call->isVolatile() || !isa<MemCpyInst, MemSetInst>(call)) continue;
    expand(*call, [&](IRBuilderBase& builder) {
      move_units(builder, *call, length->getZExtValue());
      return nullptr;
    });
  }
}

} // namespace specfold::codegen::cpu
