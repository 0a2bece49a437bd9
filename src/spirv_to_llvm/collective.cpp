// Reductions, scans, broadcasts and copies that a whole work-group or sub-group makes together.
// The work-group forms pass each sub-group's part through a little local memory.

#include "spirv_to_llvm/families.hpp"

#include <fmt/core.h>

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

using spv::BuiltIn;
using spv::GroupOperation;

/// Enough for the longest vector, and for the sub-groups of most work-groups.
constexpr unsigned slot_count = 64;

Value* exchange_slots(Reader& reader) {
  if (reader.exchange_slots == nullptr)
    reader.exchange_slots =
        reader.allocate_local(llvm::ArrayType::get(reader.builder.getInt64Ty(), slot_count));
  return reader.exchange_slots;
}

bool spans_work_group(const Operation& op) {
  const std::uint64_t scope = op.constant(0);
  if (scope != Word(spv::Scope::Workgroup) && scope != Word(spv::Scope::Subgroup))
    refuse("a collective whose scope is neither the work-group nor the sub-group");
  return scope == Word(spv::Scope::Workgroup);
}

Value* across_lanes(Builder& b, GroupOperation operation, Reduction reduction, Value* value) {
  const Builtin builtin = operation == GroupOperation::Reduce ? Builtin::sub_group_reduce
                          : operation == GroupOperation::InclusiveScan
                              ? Builtin::sub_group_inclusive_scan
                              : Builtin::sub_group_exclusive_scan;
  return call_builtin(b, builtin, value->getType(), {value, b.getInt32(Word(reduction))});
}

Value* across_cluster(Builder& b, Reduction reduction, Value* value, Value* size) {
  size = b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, size,
                                 work_item_query(b, BuiltIn::SubgroupMaxSize));
  Value* active = ballot(b, b.getTrue());
  Value* lane = work_item_query(b, BuiltIn::SubgroupLocalInvocationId);
  Value* first = b.CreateAnd(lane, b.CreateNeg(size));
  return emit_loop(b, b.getInt32(0), size, b.getInt32(1), identity_of(reduction, value->getType()),
                   [&](Value* offset, Value* total) {
                     Value* source = b.CreateAdd(first, offset);
                     Value* more = combine(b, reduction, total, shuffle(b, value, source));
                     return b.CreateSelect(has_lane(b, active, source), more, total);
                   });
}

/// The sub-groups' totals are combined in one order, so all work-items get the same bits.
Value* across_group(Reader& reader, GroupOperation operation, Reduction reduction, Value* value) {
  Builder& b = reader.builder;
  Type* type = value->getType();
  const bool scans = operation != GroupOperation::Reduce;
  const auto slot = [&](Value* index) {
    return b.CreateInBoundsGEP(type, exchange_slots(reader), index);
  };
  Value* own_total = across_lanes(b, GroupOperation::Reduce, reduction, value);
  Value* own_scan = scans ? across_lanes(b, operation, reduction, value) : nullptr;
  Value* sub_groups = work_item_query(b, BuiltIn::NumSubgroups);
  Value* zero = b.getInt32(0);
  Value* one = b.getInt32(1);
  Value* slots = b.getInt32(slot_count);

  const auto round = [&](Value* first, Value* so_far) {
    Value* own_slot = b.CreateSub(work_item_query(b, BuiltIn::SubgroupId), first);
    Value* leads = b.CreateIsNull(work_item_query(b, BuiltIn::SubgroupLocalInvocationId));
    emit_if(b, b.CreateAnd(leads, b.CreateICmpULT(own_slot, slots)),
            [&] { b.CreateStore(own_total, slot(own_slot)); });
    work_group_barrier(reader);
    Value* used =
        b.CreateBinaryIntrinsic(llvm::Intrinsic::umin, b.CreateSub(sub_groups, first), slots);
    const auto accumulate = [&](Value* index, Value* total) {
      total = combine(b, reduction, total, b.CreateLoad(type, slot(index)));
      if (scans) b.CreateStore(total, slot(index));
      return total;
    };
    if (scans) {
      // One work-item turns the totals into running ones, and each sub-group picks its own.
      emit_if(b, b.CreateAnd(leads, b.CreateIsNull(own_slot)),
              [&] { emit_loop(b, zero, used, one, so_far, accumulate); });
      work_group_barrier(reader);
      Value* earlier = b.CreateBinaryIntrinsic(llvm::Intrinsic::smin, own_slot, used);
      Value* last = b.CreateBinaryIntrinsic(llvm::Intrinsic::smax, b.CreateSub(earlier, one), zero);
      so_far =
          b.CreateSelect(b.CreateICmpSGT(earlier, zero), b.CreateLoad(type, slot(last)), so_far);
    } else {
      so_far = emit_loop(b, zero, used, one, so_far, accumulate);
    }
    work_group_barrier(reader);
    return so_far;
  };
  Value* total = emit_loop(b, zero, sub_groups, slots, identity_of(reduction, type), round);
  return scans ? combine(b, reduction, total, own_scan) : total;
}

/// `operands` are the value and, for a clustered reduction, the cluster's size.
Value* reduce_or_scan(const Operation& op, GroupOperation operation, Reduction reduction,
                      const Operation& operands) {
  Builder& b = op.builder;
  const bool whole_group = spans_work_group(op);
  const bool clustered = operation == GroupOperation::ClusteredReduce;
  if (Word(operation) > Word(GroupOperation::ClusteredReduce) || (clustered && whole_group))
    refuse(fmt::format("group operation {}", Word(operation)));
  const bool on_floats = reduction >= Reduction::fadd;
  Value* value = operands.value(0, on_floats ? op.yields_floats() : op.yields_integers());
  Type* scalar = op.type->getScalarType();
  const unsigned bits = scalar->getScalarSizeInBits();
  op.require(bits == 1 || (bits >= 8 && llvm::isPowerOf2_32(bits)), "its width is unusual");

  return generate(b, op.type, [&](unsigned index) {
    Value* own =
        b.CreateZExtOrBitCast(component(b, value, index), bits == 1 ? b.getInt32Ty() : scalar);
    Value* result = clustered ? across_cluster(b, reduction, own, operands.unsigned_integer(1, 32))
                    : whole_group ? across_group(op.reader, operation, reduction, own)
                                  : across_lanes(b, operation, reduction, own);
    return b.CreateTruncOrBitCast(result, scalar);
  });
}

Value* vote(const Operation& op, Reduction reduction) {
  return reduce_or_scan(op, GroupOperation::Reduce, reduction, op.drop_front(1));
}

Value* is_work_item(Builder& b, Value* id) {
  const auto equals = [&](Value* own, unsigned index) {
    return b.CreateICmpEQ(own, b.CreateZExt(component(b, id, index), b.getInt64Ty()));
  };
  if (!id->getType()->isVectorTy())
    return equals(work_item_query(b, BuiltIn::LocalInvocationIndex), 0);
  Value* all = b.getTrue();
  for (unsigned index = 0; index < 3; ++index) {
    Value* own = call_builtin(b, Builtin::local_id, b.getInt64Ty(), b.getInt32(index));
    all = b.CreateAnd(
        index < member_count(id->getType()) ? equals(own, index) : b.CreateIsNull(own), all);
  }
  return all;
}

Value* group_broadcast(const Operation& op) {
  Builder& b = op.builder;
  Value* value = op.numbers(1);
  Value* id = op.integers(2);
  if (!spans_work_group(op))
    return shuffle(b, value, b.CreateZExtOrTrunc(component(b, id, 0), b.getInt32Ty()));

  Value* slots = exchange_slots(op.reader);
  const llvm::Align alignment(sizeof(std::uint64_t));
  emit_if(b, is_work_item(b, id), [&] { b.CreateAlignedStore(value, slots, alignment); });
  work_group_barrier(op.reader);
  Value* result = b.CreateAlignedLoad(value->getType(), slots, alignment);
  work_group_barrier(op.reader);
  return result;
}

/// Each work-item copies its share at once, so waiting for the event is only a barrier.
Value* copy_together(const Operation& op) {
  Builder& b = op.builder;
  const bool whole_group = spans_work_group(op);
  const auto query = [&](BuiltIn id) {
    return b.CreateZExt(work_item_query(b, id), b.getInt64Ty());
  };
  Value* target = op.pointer(1);
  Value* source = op.pointer(2);
  Type* type = op.pointee(1);
  Value* count = op.unsigned_integer(3, 64);
  Value* stride = op.unsigned_integer(4, 64);
  const bool gathers = target->getType()->getPointerAddressSpace() == local_space;
  Value* first =
      query(whole_group ? BuiltIn::LocalInvocationIndex : BuiltIn::SubgroupLocalInvocationId);
  Value* step = whole_group ? group_size(b) : query(BuiltIn::SubgroupSize);

  emit_loop(b, first, count, step, nullptr, [&](Value* index, Value*) {
    Value* strided = b.CreateMul(index, stride);
    Value* from = b.CreateInBoundsGEP(type, source, gathers ? strided : index);
    Value* to = b.CreateInBoundsGEP(type, target, gathers ? index : strided);
    const llvm::Align alignment = op.reader.alignment(type, 0);
    // Three components are copied as four.
    if (type->isAggregateType() || member_count(type) == 3)
      b.CreateMemCpy(to, alignment, from, alignment, op.reader.types.size(type));
    else
      b.CreateStore(b.CreateLoad(type, from), to);
    return nullptr;
  });
  op.require(op.type->isPointerTy(), "its result must be an event");
  return llvm::Constant::getNullValue(op.type);
}

std::optional<Reduction> reduction_of(spv::Op opcode) {
  // clang-format off
  switch (opcode) {
  case OpGroupIAdd: case OpGroupNonUniformIAdd: case OpGroupIAddNonUniformAMD: return Reduction::add;
  case OpGroupFAdd: case OpGroupNonUniformFAdd: case OpGroupFAddNonUniformAMD: return Reduction::fadd;
  case OpGroupSMin: case OpGroupNonUniformSMin: case OpGroupSMinNonUniformAMD: return Reduction::smin;
  case OpGroupUMin: case OpGroupNonUniformUMin: case OpGroupUMinNonUniformAMD: return Reduction::umin;
  case OpGroupFMin: case OpGroupNonUniformFMin: case OpGroupFMinNonUniformAMD: return Reduction::fmin;
  case OpGroupSMax: case OpGroupNonUniformSMax: case OpGroupSMaxNonUniformAMD: return Reduction::smax;
  case OpGroupUMax: case OpGroupNonUniformUMax: case OpGroupUMaxNonUniformAMD: return Reduction::umax;
  case OpGroupFMax: case OpGroupNonUniformFMax: case OpGroupFMaxNonUniformAMD: return Reduction::fmax;
  case OpGroupIMulKHR: case OpGroupNonUniformIMul: return Reduction::mul;
  case OpGroupFMulKHR: case OpGroupNonUniformFMul: return Reduction::fmul;
  case OpGroupBitwiseAndKHR: case OpGroupNonUniformBitwiseAnd:
  case OpGroupLogicalAndKHR: case OpGroupNonUniformLogicalAnd: return Reduction::bit_and;
  case OpGroupBitwiseOrKHR: case OpGroupNonUniformBitwiseOr:
  case OpGroupLogicalOrKHR: case OpGroupNonUniformLogicalOr: return Reduction::bit_or;
  case OpGroupBitwiseXorKHR: case OpGroupNonUniformBitwiseXor:
  case OpGroupLogicalXorKHR: case OpGroupNonUniformLogicalXor: return Reduction::bit_xor;
  default: return std::nullopt;
  }
  // clang-format on
}

} // namespace

Outcome translate_collective(const Operation& op) {
  if (const std::optional<Reduction> reduction = reduction_of(op.opcode))
    return reduce_or_scan(op, static_cast<GroupOperation>(op.word(1)), *reduction,
                          op.drop_front(2));
  switch (op.opcode) {
  case OpGroupAll: return vote(op, Reduction::bit_and);
  case OpGroupAny: return vote(op, Reduction::bit_or);
  case OpGroupBroadcast: return group_broadcast(op);
  case OpGroupAsyncCopy: return copy_together(op);
  case OpGroupWaitEvents:
    spans_work_group(op) ? work_group_barrier(op.reader) : sub_group_barrier(op.reader);
    return nullptr;
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
