#include "codegen/cpu/prepare/array_accesses.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/vectorize/lanes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_aligned_access(const Use& use, const Value& array) {
  const auto* access = cast<Instruction>(use.getUser());
  if (!isa<LoadInst, StoreInst>(access) || access->isAtomic() ||
      use.getOperandNo() != (isa<StoreInst>(access) ? 1 : 0))
    return false;
  const Type* element = getLoadStoreType(access)->getScalarType();
  const std::uint64_t bytes = element_bytes(*access);
  return !element->isAggregateType() && !element->isIntegerTy(1) && isPowerOf2_64(bytes) &&
         getLoadStoreAlignment(access) >= bytes &&
         all_of(objects_of(use), [&](const Value* object) { return object == &array; });
}

} // namespace

std::uint64_t element_bytes(const Instruction& access) {
  return access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)->getScalarType());
}

std::optional<SmallVector<Instruction*>> accesses_to(Value& array) {
  SmallVector<Instruction*> accesses;
  SetVector<Value*> pointers;
  pointers.insert(&array);
  for (std::size_t next = 0; next < pointers.size(); ++next) {
    for (const Use& use : pointers[next]->uses()) {
      auto* user = dyn_cast<Instruction>(use.getUser());
      if (user == nullptr) return std::nullopt;
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(user))
        pointers.insert(user);
      else if (is_aligned_access(use, array))
        accesses.push_back(user);
      else if (!isa<ICmpInst>(user))
        return std::nullopt;
    }
  }
  return accesses;
}

Value* offset_within(IRBuilderBase& builder, Value* pointer, Value& array) {
  pointer = pointer->stripPointerCasts();
  if (pointer == &array) return builder.getInt64(0);
  if (auto* step = dyn_cast<GetElementPtrInst>(pointer))
    return builder.CreateAdd(offset_within(builder, step->getPointerOperand(), array),
                             emitGEPOffset(&builder, step->getDataLayout(), step));
  return builder.CreatePtrDiff(builder.getInt8Ty(),
                               builder.CreateAddrSpaceCast(pointer, array.getType()), &array);
}

void access_by_elements(IRBuilderBase& builder, Instruction& access,
                        function_ref<Value*(std::uint64_t distance)> address_of) {
  Type* type = getLoadStoreType(&access);
  const std::uint64_t bytes = element_bytes(access);
  const Align alignment = commonAlignment(getLoadStoreAlignment(&access), bytes);
  const bool is_load = isa<LoadInst>(access);
  Values leaves =
      is_load ? Values(leaf_types(type).size()) : split_into_leaves(builder, access.getOperand(0));
  for (auto [index, leaf] : enumerate(leaves)) {
    Value* address = address_of(index * bytes);
    if (is_load)
      leaf = builder.CreateAlignedLoad(type->getScalarType(), address, alignment);
    else
      builder.CreateAlignedStore(leaf, address, alignment);
  }
  replace(access, is_load ? join_leaves(builder, type, leaves) : nullptr);
}

} // namespace specfold::codegen::cpu
