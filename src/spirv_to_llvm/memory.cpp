// Variables, addresses, loads, stores and copies.

#include "spirv_to_llvm/families.hpp"
#include "spirv_to_llvm/limits.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

struct Access {
  llvm::MaybeAlign alignment;
  bool is_volatile = false;
  std::size_t end = 0; ///< The operand after it.

  llvm::Align alignment_for(const Operation& op, Type* type) const {
    return alignment.value_or(op.reader.target.getDataLayout().getABITypeAlign(type));
  }
};

/// The memory operands at `index`, which may be absent.
Access read_access(const Operation& op, std::size_t index) {
  using Mask = spv::MemoryAccessMask;
  if (index >= op.size()) return {.end = index};
  const auto has = [&](Mask mask) { return (op.word(index) & static_cast<Word>(mask)) != 0; };
  Access access{.is_volatile = has(Mask::Volatile), .end = index + 1};
  if (has(Mask::Aligned)) {
    // Old translators write zero for an alignment that their input left out.
    if (const Word bytes = op.word(access.end++)) access.alignment = checked_alignment(bytes);
  }
  for (const Mask mask : {Mask::MakePointerAvailable, Mask::MakePointerVisible,
                          Mask::AliasScopeINTELMask, Mask::NoAliasINTELMask})
    access.end += has(mask) ? 1 : 0;
  op.reader.synchronizes |= access.is_volatile;
  return access;
}

Value* declare_variable(const Operation& op) {
  op.require(op.type == op.builder.getPtrTy(private_space), "its storage class must be Function");
  Type* type = op.reader.types.pointee(op.instruction.type);
  Value* variable = op.reader.allocate_private(type, op.instruction.result);
  if (op.size() > 1)
    store(op.reader, op.value(1, type), variable, op.reader.alignment(type, op.instruction.result));
  else if (type->isSingleValueType())
    // Every read of it must agree. Filling an array would cost too much: see "undef-to-zero".
    op.builder.CreateStore(llvm::Constant::getNullValue(type), variable);
  return variable;
}

Value* load(const Operation& op) {
  op.require(!op.type->isVoidTy(), "its type is void");
  if (Value* contents = read_built_in(op.reader, op.word(0));
      contents != nullptr && contents->getType() == op.type)
    return contents;
  const Access access = read_access(op, 1);
  return op.builder.CreateAlignedLoad(op.type, op.pointer(0), access.alignment_for(op, op.type),
                                      access.is_volatile);
}

Value* copy_memory(const Operation& op) {
  const bool sized = op.opcode == OpCopyMemorySized;
  Value* target = op.pointer(0);
  Value* source = op.pointer(1);
  const Access writing = read_access(op, sized ? 3 : 2);
  const Access reading = writing.end < op.size() ? read_access(op, writing.end) : writing;
  const bool is_volatile = writing.is_volatile || reading.is_volatile;
  if (sized)
    return op.builder.CreateMemCpy(target, writing.alignment, source, reading.alignment,
                                   op.unsigned_integer(2, 64), is_volatile);
  Type* type = op.pointee(0);
  return op.builder.CreateMemCpy(target, writing.alignment_for(op, type), source,
                                 reading.alignment_for(op, type), op.reader.types.size(type),
                                 is_volatile);
}

/// In a constant expression, LLVM's back end spells an offset of n bytes as the indices 0 and n.
/// It shows in a result that points to a byte where the indices lead to something else.
bool counts_bytes(const Operation& op, Type* source) {
  if (op.reader.module.definition(op.instruction.result).opcode != OpSpecConstantOp ||
      op.size() != 3 || op.known(1) != 0 ||
      !op.reader.types.pointee(op.instruction.type)->isIntegerTy(8))
    return false;
  const std::uint64_t index = op.constant(2);
  return !is_composite(source) || index >= member_count(source) ||
         !member_type(source, index)->isIntegerTy(8);
}

Value* access_chain(const Operation& op, bool has_element, bool in_bounds) {
  Builder& b = op.builder;
  Value* base = op.pointer(0);
  Type* const source = op.pointee(0);
  if (has_element && counts_bytes(op, source)) return b.CreatePtrAdd(base, op.integer(2));
  llvm::SmallVector<Value*, 4> indices{has_element ? op.integer(1) : b.getInt64(0)};
  Type* type = source;
  for (std::size_t position = has_element ? 2 : 1; position < op.size(); ++position) {
    op.require(is_composite(type), "it has too many indices");
    const std::uint64_t member = type->isStructTy() ? op.constant(position) : 0;
    op.require(!type->isStructTy() || member < member_count(type), "an index is out of range");
    indices.push_back(type->isStructTy() ? b.getInt32(member) : op.integer(position));
    type = member_type(type, member);
  }
  op.require(op.type->isPointerTy(), "its result must be a pointer");
  const auto flags = in_bounds ? llvm::GEPNoWrapFlags::inBounds() : llvm::GEPNoWrapFlags::none();
  return cast_pointer(b, b.CreateGEP(source, base, indices, "", flags),
                      op.type->getPointerAddressSpace());
}

Value* pointer_difference(const Operation& op) {
  Builder& b = op.builder;
  op.require(op.type->isIntegerTy(), "its result must be a scalar integer");
  Value* left = op.pointer(0);
  Value* right = op.value(1, left->getType());
  return b.CreateSExtOrTrunc(b.CreatePtrDiff(op.pointee(0), left, right), op.type);
}

} // namespace

void store(Reader& reader, Value* value, Value* pointer, llvm::Align alignment) {
  // LLVM stores an aggregate an element at a time, which only suits a small one.
  constexpr std::uint64_t most_elements = 64;
  Builder& b = reader.builder;
  auto* constant = llvm::dyn_cast<llvm::Constant>(value);
  const std::uint64_t size = reader.types.size(value->getType());
  if (constant == nullptr || reader.types.elements(value->getType()) <= most_elements)
    b.CreateAlignedStore(value, pointer, alignment);
  else if (constant->isNullValue())
    b.CreateMemSet(pointer, b.getInt8(0), size, alignment);
  else
    b.CreateMemCpy(pointer, alignment, reader.allocate_constant(constant),
                   reader.alignment(value->getType(), 0), size);
}

Outcome translate_address(const Operation& op) {
  switch (op.opcode) {
  case OpAccessChain: return access_chain(op, false, false);
  case OpInBoundsAccessChain: return access_chain(op, false, true);
  case OpPtrAccessChain: return access_chain(op, true, false);
  case OpInBoundsPtrAccessChain: return access_chain(op, true, true);
  case OpPtrDiff: return pointer_difference(op);
  case OpSizeOf:
    op.require(op.type->isIntegerTy(32) || op.type->isIntegerTy(64), "its result is too narrow");
    return op.builder.CreateTrunc(op.builder.getInt64(op.reader.types.size(op.pointee(0))),
                                  op.type);
  default: return std::nullopt;
  }
}

Outcome translate_memory(const Operation& op) {
  switch (op.opcode) {
  case OpVariable: return declare_variable(op);
  case OpLoad: return load(op);
  case OpStore: {
    Value* pointer = op.pointer(0);
    Value* value = op.value(1);
    const Access access = read_access(op, 2);
    const llvm::Align alignment = access.alignment_for(op, value->getType());
    if (access.is_volatile && op.reader.types.elements(value->getType()) <= limits::value_elements)
      return op.builder.CreateAlignedStore(value, pointer, alignment, /*isVolatile=*/true);
    store(op.reader, value, pointer, alignment);
    return nullptr;
  }
  case OpCopyMemory:
  case OpCopyMemorySized: return copy_memory(op);
  case OpAssumeTrueKHR: return op.builder.CreateAssumption(op.value(0, op.builder.getInt1Ty()));
  // Variables live as long as the kernel does.
  case OpLifetimeStart:
  case OpLifetimeStop: return nullptr;
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
