#include "codegen/checks/bounds.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/KnownBits.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::codegen::checks {

using namespace llvm;

namespace {

/// No device needs more, and a host's arrays often have no more.
constexpr std::uint64_t max_checked_alignment = 16;

/// An access may be made if its position is below its limit.
Value* limit_of(Builder& builder, Value* size, Value* bytes) {
  Value* room = builder.CreateBinaryIntrinsic(Intrinsic::usub_sat, size,
                                              builder.CreateSub(bytes, builder.getInt64(1)));
  return builder.CreateSelect(builder.CreateIsNull(bytes), builder.getInt64(UINT64_MAX), room);
}

/// Runs `access` only if `condition` holds, and otherwise `alternative`, which gives its result.
void branch_around(Instruction& access, Value* condition,
                   function_ref<Value*(Builder&)> alternative) {
  Instruction* taken = nullptr;
  Instruction* skipped = nullptr;
  SplitBlockAndInsertIfThenElse(condition, access.getIterator(), &taken, &skipped,
                                MDBuilder(access.getContext()).createLikelyBranchWeights());
  Builder builder(skipped);
  Value* other = alternative(builder);
  builder.SetInsertPoint(&access);
  PHINode* result = access.use_empty() ? nullptr : builder.CreatePHI(access.getType(), 2);
  access.moveBefore(taken->getIterator());
  if (result == nullptr) return;
  access.replaceAllUsesWith(result);
  result->addIncoming(&access, taken->getParent());
  result->addIncoming(other, skipped->getParent());
}

} // namespace

void BoundsGuard::record(Builder& builder, const MemoryUse& use, const Extent& extent,
                         Align alignment) {
  const Place place = place_of(*use.instruction, files_);
  const unsigned site =
      sites_.try_emplace({place, extent.object, use.writes}, sites_.size()).first->second;
  const auto id = [&](unsigned dimension) {
    return call_builtin(builder, spirv_to_llvm::Builtin::global_id, builder.getInt64Ty(),
                        builder.getInt32(dimension));
  };
  const std::size_t fault = offsetof(Table, faults) + (site % Table::sites * sizeof(Fault));
  record_fault(builder, builder.CreateAdd(table_, builder.getInt64(fault)),
               {builder.getInt64(place), builder.getInt64(use.writes ? 1 : 0),
                builder.CreateZExt(use.bytes(), builder.getInt64Ty()),
                builder.getInt64(alignment.value()), builder.CreateAdd(extent.root, extent.offset),
                builder.CreateAdd(extent.before, extent.offset), extent.size, extent.object, id(0),
                id(1), id(2)});
}

void BoundsGuard::guard(const MemoryUse& use, const Extent& extent, Lanes lanes) {
  Instruction* access = use.instruction;
  Builder builder(access);
  Value* position = builder.CreateAdd(extent.before, extent.offset);
  Value* limit = limit_of(builder, use.writes ? extent.writable_size : extent.size,
                          builder.CreateZExt(use.bytes(), builder.getInt64Ty()));

  // Where every offset is aligned, only the root can be at fault, which is one test for all.
  const Align alignment = std::min(use.alignment, Align(max_checked_alignment));
  const bool keeps_alignment =
      computeKnownBits(extent.offset, access->getDataLayout()).countMinTrailingZeros() >=
      Log2(alignment);
  Value* misalignment = builder.CreateAnd(
      keeps_alignment ? extent.root : builder.CreateAdd(extent.root, extent.offset),
      builder.getInt64(alignment.value() - 1));
  if (keeps_alignment) {
    limit = builder.CreateSelect(builder.CreateIsNull(misalignment), limit, builder.getInt64(0));
    misalignment = builder.getInt64(0);
  }

  const auto is_allowed = [&](Builder& at) {
    return at.CreateAnd(at.CreateICmpULT(position, limit), at.CreateIsNull(misalignment));
  };
  if (isa<Constant>(position) && isa<Constant>(limit) && is_allowed(builder) == builder.getTrue())
    return;

  if (lanes == Lanes::in_vectors) {
    Value* are_allowed = all_below(builder, position, limit);
    if (!keeps_alignment)
      are_allowed =
          builder.CreateAnd(are_allowed, all_below(builder, misalignment, builder.getInt64(1)));
    branch_around(*use.instruction, are_allowed,
                  [&](Builder& apart) { return access = apart.Insert(use.instruction->clone()); });
    builder.SetInsertPoint(access);
  }
  branch_around(*access, is_allowed(builder), [&](Builder& refused) -> Value* {
    record(refused, use, extent, alignment);
    return access->getType()->isVoidTy() ? nullptr : Constant::getNullValue(access->getType());
  });
}

} // namespace specfold::codegen::checks
