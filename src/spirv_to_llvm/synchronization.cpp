// Barriers, fences and atomics. An unoptimized module may compute its scopes and orders as it runs;
// those are taken to be the widest and the strongest.

#include "spirv_to_llvm/families.hpp"

namespace specfold::spirv_to_llvm {

using enum spv::Op;

namespace {

using llvm::AtomicOrdering;
using Semantics = spv::MemorySemanticsMask;
using Update = llvm::AtomicRMWInst::BinOp;

spv::Scope memory_scope(const Operation& op, std::size_t index) {
  const std::uint64_t scope = op.known(index).value_or(0);
  return scope <= Word(spv::Scope::Invocation) ? spv::Scope(scope) : spv::Scope::CrossDevice;
}

llvm::SyncScope::ID sync_scope(const Operation& op, spv::Scope scope) {
  llvm::LLVMContext& context = op.builder.getContext();
  switch (scope) {
  case spv::Scope::Invocation: return llvm::SyncScope::SingleThread;
  case spv::Scope::Subgroup: return context.getOrInsertSyncScopeID(sub_group_scope);
  case spv::Scope::Workgroup: return context.getOrInsertSyncScopeID(work_group_scope);
  case spv::Scope::Device: return context.getOrInsertSyncScopeID(device_scope);
  default: return llvm::SyncScope::System;
  }
}

bool may_ask_for(const Operation& op, std::size_t index, Semantics mask) {
  return (op.known(index).value_or(~0U) & static_cast<Word>(mask)) != 0;
}

AtomicOrdering ordering(const Operation& op, std::size_t index, bool reads, bool writes) {
  if (may_ask_for(op, index, Semantics::SequentiallyConsistent))
    return AtomicOrdering::SequentiallyConsistent;
  const bool acquires =
      reads && may_ask_for(op, index, Semantics::Acquire | Semantics::AcquireRelease);
  const bool releases =
      writes && may_ask_for(op, index, Semantics::Release | Semantics::AcquireRelease);
  if (acquires) return releases ? AtomicOrdering::AcquireRelease : AtomicOrdering::Acquire;
  return releases ? AtomicOrdering::Release : AtomicOrdering::Monotonic;
}

/// What every atomic instruction starts with: a pointer, a scope and semantics.
struct Atomic {
  Atomic(const Operation& op, Type* type) : Atomic(op, type, memory_scope(op, 1)) {}
  Atomic(const Operation& op, Type* type, spv::Scope asked) : pointer(op.pointer(0)) {
    const unsigned bits = type->isPointerTy() ? 64 : type->getScalarSizeInBits();
    op.require(!type->isVectorTy() && bits >= 8 && llvm::isPowerOf2_32(bits),
               "its value must be a scalar of 8 to 64 bits");
    const unsigned space = pointer->getType()->getPointerAddressSpace();
    op.require(space != constant_space, "it points to constant memory");
    alignment = llvm::Align(bits / 8);
    // Compilers give OpenCL 1.x's atomics the work-group's scope, yet they hold across the device.
    scope = sync_scope(op, space == local_space ? spv::Scope::Workgroup
                                                : std::min(asked, spv::Scope::Device));
    op.reader.synchronizes = true;
  }

  Value* pointer;
  llvm::Align alignment;
  llvm::SyncScope::ID scope;
};

Value* atomic_load(const Operation& op) {
  const Atomic atomic(op, op.type);
  llvm::LoadInst* load = op.builder.CreateAlignedLoad(op.type, atomic.pointer, atomic.alignment);
  load->setAtomic(ordering(op, 2, true, false), atomic.scope);
  return load;
}

Value* atomic_store(const Operation& op, Value* value) {
  const Atomic atomic(op, value->getType());
  llvm::StoreInst* store = op.builder.CreateAlignedStore(value, atomic.pointer, atomic.alignment);
  store->setAtomic(ordering(op, 2, false, true), atomic.scope);
  return store;
}

Value* atomic_update(const Operation& op, Update update, Value* value) {
  const Atomic atomic(op, value->getType());
  return op.builder.CreateAtomicRMW(update, atomic.pointer, value, atomic.alignment,
                                    ordering(op, 2, true, true), atomic.scope);
}

Value* compare_exchange(const Operation& op) {
  Builder& b = op.builder;
  const Atomic atomic(op, op.type);
  const auto comparable = [&](Value* value) {
    return op.type->isFloatingPointTy() ? bits_of(b, value) : value;
  };
  Value* desired = comparable(op.like_result(4));
  Value* expected = comparable(op.like_result(5));
  Value* outcome = b.CreateAtomicCmpXchg(atomic.pointer, expected, desired, atomic.alignment,
                                         ordering(op, 2, true, true), ordering(op, 3, true, false),
                                         atomic.scope);
  return b.CreateBitCast(b.CreateExtractValue(outcome, 0), op.type);
}

/// The operands at `index` are a scope and semantics.
void fence(const Operation& op, std::size_t index) {
  op.reader.synchronizes = true;
  AtomicOrdering order = ordering(op, index + 1, true, true);
  // Some compilers give OpenCL 1.x's fences a kind of memory and no order.
  if (order == AtomicOrdering::Monotonic) order = AtomicOrdering::AcquireRelease;
  if (op.known(index + 1) != 0)
    op.builder.CreateFence(order, sync_scope(op, memory_scope(op, index)));
}

void control_barrier(const Operation& op) {
  const std::uint64_t execution = op.constant(0);
  if (execution == Word(spv::Scope::Invocation)) return fence(op, 1);
  if (execution != Word(spv::Scope::Workgroup) && execution != Word(spv::Scope::Subgroup))
    refuse("a barrier across work-groups");

  // The barrier itself orders memory among those who meet at it.
  const bool reaches_further = Word(memory_scope(op, 1)) < execution &&
                               (execution == Word(spv::Scope::Subgroup) ||
                                may_ask_for(op, 2, Semantics::CrossWorkgroupMemory));
  if (reaches_further) fence(op, 1);
  execution == Word(spv::Scope::Workgroup) ? work_group_barrier(op.reader)
                                           : sub_group_barrier(op.reader);
  if (reaches_further) fence(op, 1);
}

} // namespace

void work_group_barrier(Reader& reader) {
  reader.synchronizes = true;
  call_builtin(reader.builder, Builtin::barrier, reader.builder.getVoidTy());
}

void sub_group_barrier(Reader& reader) {
  reader.synchronizes = true;
  call_builtin(reader.builder, Builtin::sub_group_barrier, reader.builder.getVoidTy());
}

Value* relaxed_update(const Operation& op, Update update, Value* value) {
  const Atomic atomic(op, value->getType(), spv::Scope::Device);
  return op.builder.CreateAtomicRMW(update, atomic.pointer, value, atomic.alignment,
                                    AtomicOrdering::Monotonic, atomic.scope);
}

Outcome translate_synchronization(const Operation& op) {
  Builder& b = op.builder;
  const auto on_integer = [&](Update update) { return atomic_update(op, update, op.integer(3)); };
  const auto on_float = [&](Update update) { return atomic_update(op, update, op.floats(3)); };
  const auto by_one = [&](Update update) {
    return atomic_update(op, update, llvm::ConstantInt::get(op.yields_integers(), 1));
  };
  switch (op.opcode) {
  // Meeting at the second half of a split barrier gives all that it promises.
  case OpControlBarrierArriveINTEL: return nullptr;
  case OpControlBarrierWaitINTEL:
  case OpControlBarrier: control_barrier(op); return nullptr;
  case OpMemoryBarrier: fence(op, 0); return nullptr;

  case OpAtomicLoad: return atomic_load(op);
  case OpAtomicStore: return atomic_store(op, op.value(3));
  case OpAtomicExchange: return atomic_update(op, Update::Xchg, op.value(3));
  case OpAtomicCompareExchange:
  case OpAtomicCompareExchangeWeak: return compare_exchange(op);
  case OpAtomicIIncrement: return by_one(Update::Add);
  case OpAtomicIDecrement: return by_one(Update::Sub);
  case OpAtomicIAdd: return on_integer(Update::Add);
  case OpAtomicISub: return on_integer(Update::Sub);
  case OpAtomicSMin: return on_integer(Update::Min);
  case OpAtomicUMin: return on_integer(Update::UMin);
  case OpAtomicSMax: return on_integer(Update::Max);
  case OpAtomicUMax: return on_integer(Update::UMax);
  case OpAtomicAnd: return on_integer(Update::And);
  case OpAtomicOr: return on_integer(Update::Or);
  case OpAtomicXor: return on_integer(Update::Xor);
  case OpAtomicFAddEXT: return on_float(Update::FAdd);
  case OpAtomicFMinEXT: return on_float(Update::FMin);
  case OpAtomicFMaxEXT: return on_float(Update::FMax);
  case OpAtomicFlagTestAndSet:
    return b.CreateIsNotNull(atomic_update(op, Update::Xchg, b.getInt32(1)));
  case OpAtomicFlagClear: return atomic_store(op, b.getInt32(0));
  default: return std::nullopt;
  }
}

} // namespace specfold::spirv_to_llvm
