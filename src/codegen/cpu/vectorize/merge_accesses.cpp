#include "codegen/cpu/vectorize/merge_accesses.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/array_accesses.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/lanes.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/AliasAnalysis.h>

#include <map>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

struct Field {
  explicit Field(Instruction& access)
      : bytes(static_cast<std::int64_t>(
            access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)))),
        base(GetPointerBaseWithConstantOffset(getLoadStorePointerOperand(&access), offset,
                                              access.getDataLayout())) {}

  std::int64_t offset = 0;
  std::int64_t bytes;
  Value* base;
};

bool can_swap(Instruction& access, Instruction& other) {
  if (!other.mayReadOrWriteMemory()) return true;
  if (!is_plain_access(other)) return false;
  if (isa<LoadInst>(access) && isa<LoadInst>(other)) return true;
  const Field first(access);
  const Field second(other);
  if (first.base == second.base)
    return first.offset + first.bytes <= second.offset ||
           second.offset + second.bytes <= first.offset;
  const Value* object = getUnderlyingObject(first.base);
  const Value* other_object = getUnderlyingObject(second.base);
  return object != other_object && isIdentifiedObject(object) && isIdentifiedObject(other_object);
}

/// Loads move up to the earliest, and stores down to the latest.
bool can_move(Instruction& access, const Instruction& target) {
  unsigned distance = 0;
  for (Instruction* other = &access; other != &target;) {
    other = isa<LoadInst>(access) ? other->getPrevNode() : other->getNextNode();
    if (++distance > tuning::max_merge_distance || !can_swap(access, *other)) return false;
  }
  return true;
}

/// `accesses` are to adjacent fields, in the order of their addresses.
void merge(ArrayRef<Instruction*> accesses) {
  const bool is_load = isa<LoadInst>(accesses.front());
  Instruction* target = *min_element(accesses, [&](Instruction* left, Instruction* right) {
    return is_load ? left->comesBefore(right) : right->comesBefore(left);
  });
  if (!all_of(accesses, [&](Instruction* access) { return can_move(*access, *target); })) return;

  IRBuilder<> builder(target);
  const Field first(*accesses.front());
  Value* address = builder.CreatePtrAdd(first.base, builder.getInt64(first.offset));
  const Align alignment = getLoadStoreAlignment(accesses.front());
  Type* type = FixedVectorType::get(getLoadStoreType(target), accesses.size());
  Values fields(accesses.size());
  if (is_load) {
    fields = split_into_leaves(builder, builder.CreateAlignedLoad(type, address, alignment));
  } else {
    Values stored;
    for (const Instruction* access : accesses) stored.push_back(access->getOperand(0));
    builder.CreateAlignedStore(join_leaves(builder, type, stored), address, alignment);
  }
  for (const auto [access, field] : zip_equal(accesses, fields)) replace(*access, field);
}

/// Accesses of one kind and type from one base, by their offsets.
using Record = std::map<std::int64_t, Instruction*>;

void find_records(BasicBlock& block, const Strides& strides, std::vector<Record>& records) {
  MapVector<std::tuple<Value*, Type*, unsigned>, Record> found;
  for (Instruction& access : block) {
    if (!is_plain_access(access)) continue;
    Type* type = getLoadStoreType(&access);
    if (!(type->isIntegerTy() && !type->isIntegerTy(1)) && !type->isFloatingPointTy()) continue;
    const Field field(access);
    const auto stride = strides.of(getLoadStorePointerOperand(&access));
    if (isPowerOf2_64(field.bytes) &&
        type->getPrimitiveSizeInBits() == std::uint64_t(8 * field.bytes) &&
        (!stride || std::abs(stride->step) > field.bytes))
      found[{field.base, type, access.getOpcode()}].emplace(field.offset, &access);
  }
  for (Record& record : make_second_range(found))
    if (record.size() > 1) records.push_back(std::move(record));
}

bool is_broadcast_by_fields(const LoadInst& load, const Divergence& divergence) {
  return load.isSimple() && load.getType()->isVectorTy() && !divergence.varies(&load) &&
         load.getType()->getScalarSizeInBits() == 8 * element_bytes(load) &&
         all_of(load.users(), IsaPred<ExtractElementInst>);
}

} // namespace

bool regroup_field_accesses(LaneAnalysis& analysis) {
  std::vector<Record> records;
  for (BasicBlock& block : analysis.function) find_records(block, analysis.strides, records);
  const auto broadcasts = filter_to_vector(find_all<LoadInst>(analysis.function), [&](auto* load) {
    return is_broadcast_by_fields(*load, analysis.divergence);
  });

  for (LoadInst* load : broadcasts) {
    IRBuilder<> builder(load);
    access_by_elements(builder, *load, [&](std::uint64_t distance) {
      return builder.CreatePtrAdd(load->getPointerOperand(), builder.getInt64(distance));
    });
  }
  for (const Record& record : records) {
    SmallVector<Instruction*> adjacent;
    for (const auto [offset, access] : record) {
      adjacent.push_back(access);
      if (record.contains(offset + Field(*access).bytes) &&
          adjacent.size() < tuning::max_merged_fields)
        continue;
      if (adjacent.size() > 1) merge(adjacent);
      adjacent.clear();
    }
  }
  return !records.empty() || !broadcasts.empty();
}

} // namespace specfold::codegen::cpu
