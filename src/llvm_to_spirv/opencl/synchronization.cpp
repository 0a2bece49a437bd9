// Barriers, fences, and the atomics of OpenCL C 1.x and 2.0.

#include "llvm_to_spirv/opencl/call.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::llvm_to_spirv::opencl {
namespace {

using Semantics = spv::MemorySemanticsMask;
using spv::Scope;

/// `table[argument]`, which folds when the argument is a constant; `absent` when there is none.
template <class Enum>
Value* look_up(Call& call, unsigned index, std::initializer_list<Enum> table, Enum absent) {
  Value* result = call.number(absent);
  if (index >= call.size()) return result;
  Value* key = call.argument(index, call.builder.getInt32Ty());
  for (const auto [position, entry] : llvm::enumerate(table))
    result = call.builder.CreateSelect(call.builder.CreateICmpEQ(key, call.number(position)),
                                       call.number(entry), result);
  return result;
}

Value* scope_at(Call& call, unsigned index, Scope absent) {
  using enum spv::Scope;
  return look_up(call, index, {Invocation, Workgroup, Device, CrossDevice, Subgroup}, absent);
}

Value* order_at(Call& call, unsigned index) {
  using enum spv::MemorySemanticsMask;
  return look_up(call, index, {MaskNone, Acquire, Acquire, Release, AcquireRelease},
                 SequentiallyConsistent);
}

/// The first argument's fence flags with `order`. An image lies in global memory, but only a
/// barrier, which orders everything, shows one work-item another's pixels.
Value* fenced(Call& call, Value* order) {
  llvm::IRBuilder<>& b = call.builder;
  return b.CreateOr(b.CreateShl(b.CreateAnd(call.argument(0, b.getInt32Ty()), 3), 8), order);
}

Value* lower_barrier(Call& call) {
  const auto barrier = [&](Scope group) {
    return call.spirv("ControlBarrier", call.type,
                      {call.number(group), scope_at(call, 1, group),
                       fenced(call, call.number(Semantics::SequentiallyConsistent))});
  };
  const auto fence = [&](Value* order) {
    return call.spirv("MemoryBarrier", call.type,
                      {scope_at(call, 2, Scope::Workgroup), fenced(call, order)});
  };
  if (call.name == "barrier" || call.name == "work_group_barrier") return barrier(Scope::Workgroup);
  if (call.name == "sub_group_barrier") return barrier(Scope::Subgroup);
  if (call.name == "atomic_work_item_fence") return fence(order_at(call, 1));
  if (call.name == "read_mem_fence") return fence(call.number(Semantics::Acquire));
  if (call.name == "write_mem_fence") return fence(call.number(Semantics::Release));
  // Programs of OpenCL 1.x use it to publish data to other groups.
  if (call.name == "mem_fence")
    return call.spirv(
        "MemoryBarrier", call.type,
        {call.number(Scope::Device), fenced(call, call.number(Semantics::AcquireRelease))});
  return nullptr;
}

/// Null when `operation` is not one that takes a value and returns the old one.
Value* update(Call& call, StringRef operation, Value* scope, Value* order) {
  const bool is_float = call.type->isFloatingPointTy();
  const bool is_unsigned = call.is_unsigned();
  const StringRef instruction = llvm::StringSwitch<StringRef>(operation)
                                    .Case("add", is_float ? "FAddEXT" : "IAdd")
                                    .Case("sub", is_float ? "FAddEXT" : "ISub")
                                    .Case("min", is_float      ? "FMinEXT"
                                                 : is_unsigned ? "UMin"
                                                               : "SMin")
                                    .Case("max", is_float      ? "FMaxEXT"
                                                 : is_unsigned ? "UMax"
                                                               : "SMax")
                                    .Case("and", "And")
                                    .Case("or", "Or")
                                    .Case("xor", "Xor")
                                    .Cases({"xchg", "exchange"}, "Exchange")
                                    .Default("");
  if (instruction.empty()) return nullptr;
  Value* value = call.argument(1, call.type);
  if (is_float && operation == "sub") value = call.builder.CreateFNeg(value);
  return call.spirv("Atomic" + instruction, call.type, {call.pointer(0), scope, order, value});
}

Value* lower_old_atomic(Call& call, StringRef operation) {
  Value* scope = call.number(Scope::Device);
  Value* relaxed = call.number(Semantics::MaskNone);
  if (operation == "inc" || operation == "dec")
    return call.spirv(operation == "inc" ? "AtomicIIncrement" : "AtomicIDecrement", call.type,
                      {call.pointer(0), scope, relaxed});
  if (operation == "cmpxchg")
    return call.spirv(
        "AtomicCompareExchange", call.type,
        {call.pointer(0), scope, relaxed, relaxed, call.argument(2), call.argument(1)});
  return operation == "exchange" ? nullptr : update(call, operation, scope, relaxed);
}

Value* lower_compare_exchange(Call& call) {
  llvm::IRBuilder<>& b = call.builder;
  Value* desired = call.argument(2);
  call.require(desired->getType()->isIntegerTy() || desired->getType()->isFloatingPointTy());
  Type* bits = b.getIntNTy(desired->getType()->getScalarSizeInBits());
  Value* expected = b.CreateLoad(bits, call.pointer(1));
  Value* old = call.spirv("AtomicCompareExchange", bits,
                          {call.pointer(0), scope_at(call, 5, Scope::Device), order_at(call, 3),
                           order_at(call, 4), b.CreateBitCast(desired, bits), expected});
  b.CreateStore(old, call.pointer(1));
  return b.CreateICmpEQ(old, expected);
}

Value* lower_new_atomic(Call& call, StringRef operation) {
  operation.consume_back("_explicit");
  const auto scope = [&](unsigned index) { return scope_at(call, index, Scope::Device); };
  const auto access = [&](StringRef instruction) {
    return call.spirv(instruction, call.type, {call.pointer(0), scope(2), order_at(call, 1)});
  };
  if (operation == "init") return call.builder.CreateStore(call.argument(1), call.pointer(0));
  if (operation == "load") return access("AtomicLoad");
  if (operation == "flag_test_and_set") return access("AtomicFlagTestAndSet");
  if (operation == "flag_clear") return access("AtomicFlagClear");
  if (operation == "store")
    return call.spirv("AtomicStore", call.type,
                      {call.pointer(0), scope(3), order_at(call, 2), call.argument(1)});
  if (operation.starts_with("compare_exchange_")) return lower_compare_exchange(call);
  if (operation != "exchange" && !operation.consume_front("fetch_")) return nullptr;
  Value* order = order_at(call, 2);
  return update(call, operation, scope(3), order);
}

} // namespace

Value* lower_synchronization(Call& call) {
  if (Value* barrier = lower_barrier(call)) return barrier;
  StringRef operation = call.name;
  if (!operation.consume_front("atomic_") && !operation.consume_front("atom_")) return nullptr;
  if (Value* result = lower_old_atomic(call, operation)) return result;
  return lower_new_atomic(call, operation);
}

} // namespace specfold::llvm_to_spirv::opencl
