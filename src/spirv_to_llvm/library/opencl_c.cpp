// The functions of OpenCL C that LLVM's SPIR-V back end leaves as calls.

#include "spirv_to_llvm/library/library.hpp"

#include <llvm/ADT/StringSwitch.h>

namespace specfold::spirv_to_llvm {
namespace {

/// OpenCL C 2.0's atomics get the strongest order and the widest scope, whichever they ask for.
Value* leftover_fetch(const Operation& op, bool is_maximum, bool is_signed) {
  using Update = llvm::AtomicRMWInst;
  Value* value = op.numbers(1);
  const Update::BinOp update = value->getType()->isFloatingPointTy()
                                   ? (is_maximum ? Update::FMax : Update::FMin)
                               : is_signed ? (is_maximum ? Update::Max : Update::Min)
                                           : (is_maximum ? Update::UMax : Update::UMin);
  auto* result = llvm::cast<Update>(relaxed_update(op, update, value));
  result->setOrdering(llvm::AtomicOrdering::SequentiallyConsistent);
  result->setSyncScopeID(llvm::SyncScope::System);
  return result;
}

Outcome leftover_atomic(const Operation& op, llvm::StringRef name, bool is_signed) {
  using Update = llvm::AtomicRMWInst;
  if (name == "inc" || name == "dec")
    return relaxed_update(op, name == "inc" ? Update::Add : Update::Sub,
                          llvm::ConstantInt::get(op.yields_integers(), 1));
  name.consume_back("_explicit");
  if (name == "fetch_min" || name == "fetch_max")
    return leftover_fetch(op, name == "fetch_max", is_signed);
  if (name == "xchg") return relaxed_update(op, Update::Xchg, op.numbers(1));
  if (name == "min")
    return relaxed_update(op, is_signed ? Update::Min : Update::UMin, op.integer(1));
  if (name == "max")
    return relaxed_update(op, is_signed ? Update::Max : Update::UMax, op.integer(1));
  return std::nullopt;
}

Value* leftover_conversion(const Operation& op, llvm::StringRef name, bool is_signed) {
  using enum spv::FPRoundingMode;
  const auto mode = llvm::StringSwitch<spv::FPRoundingMode>(name)
                        .EndsWith("_rtz", RTZ)
                        .EndsWith("_rtp", RTP)
                        .EndsWith("_rtn", RTN)
                        .Default(RTE);
  Value* value = op.numbers(0);
  op.require(same_shape(value->getType(), op.yields_floats()),
             "its operand and its result differ in length");
  if (value->getType()->isFPOrFPVectorTy()) return convert_float(op.builder, value, op.type, mode);
  return convert_integer(op.builder, value, is_signed, op.type, mode);
}

Outcome leftover_fence(const Operation& op, llvm::StringRef name) {
  Builder& b = op.builder;
  // OpenCL C's fence flags are SPIR-V's, eight bits lower.
  if (name == "get_fence") return b.CreateLShr(memory_semantics_of(op), 8);
  if (name != "mem_fence" && name != "read_mem_fence" && name != "write_mem_fence" &&
      name != "sub_group_barrier")
    return std::nullopt;
  op.reader.synchronizes = true;
  if (name == "sub_group_barrier") sub_group_barrier(op.reader);
  if (name == "sub_group_barrier" && op.size() == 1) return nullptr;
  return b.CreateFence(llvm::AtomicOrdering::AcquireRelease,
                       b.getContext().getOrInsertSyncScopeID(device_scope));
}

/// What Intel's extensions for shorts and chars add; `name` is as in "scan_inclusive_min".
Outcome leftover_sub_group(const Operation& op, llvm::StringRef name, bool is_signed) {
  Builder& b = op.builder;
  if (name.starts_with("block_prefetch")) return nullptr;
  if (name == "broadcast") return shuffle(b, op.numbers(0), op.unsigned_integer(1, 32));
  const auto [kind, operation] = name.rsplit('_');
  const auto builtin = llvm::StringSwitch<std::optional<Builtin>>(kind)
                           .Case("reduce", Builtin::sub_group_reduce)
                           .Case("scan_inclusive", Builtin::sub_group_inclusive_scan)
                           .Case("scan_exclusive", Builtin::sub_group_exclusive_scan)
                           .Default(std::nullopt);
  const auto reduction = llvm::StringSwitch<std::optional<Reduction>>(operation)
                             .Case("add", Reduction::add)
                             .Case("min", is_signed ? Reduction::smin : Reduction::umin)
                             .Case("max", is_signed ? Reduction::smax : Reduction::umax)
                             .Default(std::nullopt);
  if (!builtin || !reduction) return std::nullopt;
  op.require(op.type->isIntegerTy(8) || op.type->isIntegerTy(16),
             "it must yield a char or a short");
  return call_builtin(b, *builtin, op.type, {op.like_result(0), b.getInt32(Word(*reduction))});
}

} // namespace

Outcome import_opencl_c(const Operation& op, llvm::StringRef symbol) {
  std::size_t length = 0;
  if (!symbol.consume_front("_Z") || symbol.consumeInteger(10, length)) return std::nullopt;
  llvm::StringRef name = symbol.take_front(length);
  // The letter of the last parameter before any order tells whether the integers have a sign.
  const bool is_signed =
      symbol.split("12memory_order").first.take_back().find_first_of("htjm") != 0;
  if (name.consume_front("atomic_") || name.consume_front("atom_"))
    return leftover_atomic(op, name, is_signed);
  if (name.starts_with("convert_half") || name.starts_with("convert_double"))
    return leftover_conversion(op, name, is_signed);
  if (name.consume_front("intel_sub_group_")) return leftover_sub_group(op, name, is_signed);
  return leftover_fence(op, name);
}

} // namespace specfold::spirv_to_llvm
