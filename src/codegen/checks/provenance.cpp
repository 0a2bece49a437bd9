#include "codegen/checks/provenance.hpp"

#include "codegen/common/instructions.hpp"
#include "spirv_to_llvm/marks.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/Utils/Local.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <bit>

namespace specfold::codegen::checks {

using namespace llvm;

namespace {

unsigned space_of(const Value* pointer) { return pointer->getType()->getPointerAddressSpace(); }

/// Whether it is stored or becomes an integer.
bool escapes(const Value& object) {
  SmallSetVector<const Value*, 8> pointers;
  pointers.insert(&object);
  for (std::size_t next = 0; next < pointers.size(); ++next)
    for (const User* user : pointers[next]->users()) {
      const auto* store = dyn_cast<StoreInst>(user);
      if (store != nullptr && store->getValueOperand() == pointers[next]) return true;
      if (isa<GEPOperator, AddrSpaceCastOperator, PHINode, SelectInst>(user))
        pointers.insert(user);
      else if (!isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst, CallInst, CmpInst>(user))
        return true;
    }
  return false;
}

Extent choose(Builder& builder, Value* condition, Extent chosen, Extent otherwise) {
  for (const auto [member, other] : zip_equal(chosen.members(), otherwise.members()))
    if (*member != *other) *member = builder.CreateSelect(condition, *member, *other);
  return chosen;
}

/// `member` reads the part of a `Region` at an offset.
Extent extent_in(Builder& builder, function_ref<Value*(std::size_t)> member, Value* address) {
  return {address,
          builder.CreateSub(address, member(offsetof(Region, start))),
          builder.getInt64(0),
          member(offsetof(Region, size)),
          member(offsetof(Region, writable_size)),
          member(offsetof(Region, object))};
}

Extent fixed_extent(Builder builder, std::uint64_t size, bool is_writable, Object object) {
  Value* zero = builder.getInt64(0);
  return {zero,
          zero,
          zero,
          builder.getInt64(size),
          builder.getInt64(is_writable ? size : 0),
          builder.getInt64(std::bit_cast<std::uint64_t>(object))};
}

} // namespace

std::optional<Object> Extent::known_object() const {
  const auto* constant = dyn_cast<ConstantInt>(object);
  if (constant == nullptr) return std::nullopt;
  return std::bit_cast<Object>(constant->getZExtValue());
}

Provenance::Provenance(Function& kernel, CheckParameters added)
    : kernel_(kernel), added_(added), table_(kernel.getArg(kernel.arg_size() - 1)),
      start_(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()) {
  for (Argument& parameter : kernel.args())
    if (parameter.hasByValAttr() ||
        (parameter.getType()->isPointerTy() && space_of(&parameter) == spirv_to_llvm::local_space))
      escaped_.push_back(&parameter);
  append_range(escaped_, find_all<AllocaInst>(kernel));
  append_range(escaped_, make_pointer_range(kernel.getParent()->globals()));
  erase_if(escaped_, [](const Value* object) { return !escapes(*object); });
}

Builder Provenance::after(Value* value) {
  auto* instruction = dyn_cast<Instruction>(value);
  const BasicBlock::iterator place = instruction == nullptr || isa<AllocaInst>(instruction)
                                         ? start_->getIterator()
                                         : *instruction->getInsertionPointAfterDef();
  return {place->getParent(), place};
}

Extent Provenance::of(Value* pointer) {
  if (const auto known = extents_.find(pointer); known != extents_.end()) return known->second;
  const Extent extent = derive(pointer);
  return extents_[pointer] = extent;
}

Extent Provenance::derive(Value* pointer) {
  if (auto* step = dyn_cast<GEPOperator>(pointer)) {
    Extent extent = of(step->getPointerOperand());
    Builder builder = after(step);
    extent.offset =
        builder.CreateAdd(extent.offset, emitGEPOffset(&builder, kernel_.getDataLayout(), step,
                                                       /*NoAssumptions=*/true));
    return extent;
  }
  if (isa<AddrSpaceCastOperator, BitCastOperator, FreezeInst>(pointer))
    return of(cast<User>(pointer)->getOperand(0));
  if (auto* select = dyn_cast<SelectInst>(pointer)) {
    const Extent chosen = of(select->getTrueValue());
    const Extent otherwise = of(select->getFalseValue());
    Builder builder = after(select);
    return choose(builder, select->getCondition(), chosen, otherwise);
  }
  if (auto* phi = dyn_cast<PHINode>(pointer)) return of_phi(*phi);
  if (auto* parameter = dyn_cast<Argument>(pointer)) return of_parameter(*parameter);
  using spirv_to_llvm::variable_mark;
  if (auto* own = dyn_cast<AllocaInst>(pointer))
    return of_variable(*own, own->getAllocatedType(), own->getMetadata(variable_mark));
  if (auto* shared = dyn_cast<GlobalVariable>(pointer))
    return of_variable(*shared, shared->getValueType(), shared->getMetadata(variable_mark));
  if (isa<ConstantPointerNull, UndefValue>(pointer))
    return fixed_extent(after(pointer), 0, false, {.kind = Object::Kind::null});
  return look_up(pointer);
}

Extent Provenance::of_parameter(Argument& parameter) {
  Object object{parameter.getArgNo(), Object::Kind::parameter};
  if (parameter.hasByValAttr()) {
    object.sharing = Object::Sharing::none;
    return fixed_extent(after(&parameter),
                        kernel_.getDataLayout().getTypeAllocSize(parameter.getParamByValType()),
                        true, object);
  }
  Builder builder = after(&parameter);
  const auto member = [&](std::size_t offset) -> Value* {
    if (object.index < added_.regions())
      return kernel_.getArg(added_.first_of(object.index) + (offset / sizeof(std::uint64_t)));
    return read_table(builder, table_, sizeof(Table) + (object.index * sizeof(Region)) + offset);
  };
  if (space_of(&parameter) != spirv_to_llvm::local_space)
    return extent_in(builder, member, builder.CreatePtrToInt(&parameter, builder.getInt64Ty()));

  object.sharing = Object::Sharing::group;
  Extent extent = fixed_extent(after(&parameter), 0, true, object);
  extent.size = extent.writable_size = member(offsetof(Region, size));
  return extent;
}

Extent Provenance::of_variable(Value& variable, Type* type, const MDNode* mark) {
  const auto id = static_cast<std::uint32_t>(
      mark == nullptr ? Object::nameless
                      : mdconst::extract<ConstantInt>(mark->getOperand(0))->getZExtValue());
  const bool is_local = space_of(&variable) == spirv_to_llvm::local_space;
  // The local memory of a collective is ours, and is right.
  const Object object{id, Object::Kind::variable,
                      is_local && mark != nullptr ? Object::Sharing::group : Object::Sharing::none};
  return fixed_extent(after(&variable), kernel_.getDataLayout().getTypeAllocSize(type),
                      is_local || isa<AllocaInst>(variable), object);
}

Extent Provenance::of_phi(PHINode& phi) {
  // Most phis of pointers only step through one object.
  const auto objects = objects_of(&phi);
  const bool has_one = objects.size() == 1 && isa<Argument, AllocaInst, GlobalVariable>(objects[0]);
  Extent extent = has_one ? of(const_cast<Value*>(objects[0])) : Extent{};
  if (has_one) extent.offset = nullptr;
  SmallVector<std::pair<std::size_t, PHINode*>> phis;
  for (const auto [index, member] : enumerate(extent.members())) {
    if (*member != nullptr) continue;
    phis.emplace_back(index,
                      Builder(&phi).CreatePHI(table_->getType(), phi.getNumIncomingValues()));
    *member = phis.back().second;
  }
  extents_[&phi] = extent;
  for (const auto [value, block] : zip_equal(phi.incoming_values(), phi.blocks())) {
    Extent incoming = of(value);
    for (const auto& [index, member] : phis) member->addIncoming(*incoming.members()[index], block);
  }
  return extent;
}

Extent Provenance::look_up(Value* pointer) {
  const unsigned space = space_of(pointer);
  const bool is_generic = space == spirv_to_llvm::generic_space;
  SmallVector<std::pair<Value*, Extent>> candidates;
  for (Value* object : escaped_)
    if (is_generic || space_of(object) == space) candidates.emplace_back(object, of(object));

  Builder builder = after(pointer);
  const auto address_of = [&](Value* any) {
    return builder.CreatePtrToInt(builder.CreateAddrSpaceCast(any, pointer->getType()),
                                  builder.getInt64Ty());
  };
  Value* address = address_of(pointer);
  Extent extent{};
  if (space == spirv_to_llvm::local_space || space == spirv_to_llvm::private_space) {
    extent = fixed_extent(after(pointer), UINT64_MAX, true, {.sharing = Object::Sharing::none});
    extent.root = extent.before = address;
  } else {
    const std::size_t map = sizeof(Table) + (added_.own * sizeof(Region));
    Builder at_start = after(table_);
    Value* length = read_table(at_start, table_, offsetof(Table, map_length));
    Value* region =
        find_region(builder, builder.CreateAdd(table_, builder.getInt64(map)), length, address);
    extent = extent_in(
        builder, [&](std::size_t offset) { return read_table(builder, region, offset); }, address);
  }
  for (auto& [object, own] : candidates) {
    own.root = own.before = builder.CreateSub(address, address_of(object));
    extent = choose(builder, builder.CreateICmpULT(own.before, own.size), own, extent);
  }
  return extent;
}

} // namespace specfold::codegen::checks
