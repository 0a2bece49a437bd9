#include "codegen/checks/races.hpp"

#include "codegen/common/instructions.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace specfold::codegen::checks {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

/// Larger units would save memory, but lose track of a vector's components.
constexpr unsigned max_unit = 2;
/// Longer copies count as writing values of their own.
constexpr unsigned max_compared_bytes = 64;

bool may_race(const TracedUse& traced, const Request& request) {
  if (const auto object = traced.extent.known_object())
    return object->sharing != Object::Sharing::none;
  return !all_of(objects_of(traced.use.pointer()), [&](const Value* object) {
    const auto* parameter = dyn_cast<Argument>(object);
    if (parameter == nullptr || parameter->getArgNo() >= 64) return false;
    const unsigned index = parameter->getArgNo();
    return (request.facts.unaliased_pointers >> index & 1) != 0 &&
           !request.info.parameters[index].written;
  });
}

/// Null for an aggregate, and for a long copy.
Value* written_value(Builder& builder, Instruction& access) {
  if (auto* fill = dyn_cast<MemSetInst>(&access)) return fill->getValue();
  if (auto* copy = dyn_cast<MemTransferInst>(&access)) {
    const auto* bytes = dyn_cast<ConstantInt>(copy->getLength());
    if (bytes == nullptr || bytes->isZero() || bytes->getZExtValue() > max_compared_bytes)
      return nullptr;
    Type* type = FixedVectorType::get(builder.getInt8Ty(), bytes->getZExtValue());
    return builder.CreateFreeze(builder.CreateAlignedLoad(type, copy->getRawSource(), Align(1)));
  }
  Value* value = isa<StoreInst>(access) ? access.getOperand(0) : nullptr;
  if (value == nullptr || value->getType()->isAggregateType()) return nullptr;
  return value->getType()->isPointerTy() ? builder.CreatePtrToInt(value, builder.getInt64Ty())
                                         : value;
}

/// Equal for equal values. Null where `written_value` is.
Value* fingerprint(Builder& builder, Instruction& access) {
  Value* value = written_value(builder, access);
  unsigned bits = value != nullptr ? value->getType()->getPrimitiveSizeInBits() : 0;
  if (bits == 0 || (bits > 32 && bits % 8 != 0)) return nullptr;
  if (bits <= 32)
    return builder.CreateZExt(builder.CreateBitCast(value, builder.getIntNTy(bits)),
                              builder.getInt32Ty());
  if (bits % 32 != 0) { // It repeats its first bytes up to a whole word.
    SmallVector<int> padded;
    for (unsigned byte = 0; byte < alignTo(bits, 32) / 8; ++byte)
      padded.push_back(static_cast<int>(byte % (bits / 8)));
    value = builder.CreateShuffleVector(
        builder.CreateBitCast(value, FixedVectorType::get(builder.getInt8Ty(), bits / 8)), padded);
    bits = alignTo(bits, 32);
  }
  Value* words =
      builder.CreateBitCast(value, FixedVectorType::get(builder.getInt32Ty(), bits / 32));
  Value* hash = builder.getInt32(0);
  for (unsigned index = 0; index < bits / 32; ++index)
    hash = builder.CreateAdd(builder.CreateMul(hash, builder.getInt32(0x9e3779b1)),
                             builder.CreateExtractElement(words, index));
  return hash;
}

class StepTracer {
public:
  StepTracer(Function& kernel, std::span<const spirv::SourceFile> files)
      : kernel_(kernel), files_(files),
        has_atomics_(any_of(instructions(kernel), std::mem_fn(&Instruction::isAtomic))) {
    Builder builder(&*kernel.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    group_ = linear_id(builder, Builtin::group_id, Builtin::group_count);
    item_ = builder.CreateTrunc(linear_id(builder, Builtin::local_id, Builtin::local_size),
                                builder.getInt32Ty());
  }

  void trace_accesses(const std::vector<TracedUse>& uses) {
    for (const auto& [use, extent] : uses) {
      const auto* bytes = dyn_cast<ConstantInt>(use.bytes());
      unit_ = std::min<unsigned>(
          unit_,
          Log2(commonAlignment(use.alignment, bytes != nullptr ? bytes->getZExtValue() : 1)));
    }
    const bool may_acquire = any_of(uses, [&](const auto& each) { return acquires(each.use); });
    for (const TracedUse& traced : uses) trace_access(traced, may_acquire);
  }

  void trace_barriers() {
    for (const auto [number, barrier] : enumerate(find_calls(kernel_, Builtin::barrier))) {
      Builder builder(barrier);
      tell(builder, Step::reach_barrier, *barrier, {.value = builder.getInt32(number)});
      builder.SetInsertPoint(barrier->getNextNode());
      tell(builder, Step::pass_barrier, *barrier, {});
    }
    for (CallInst* barrier : find_calls(kernel_, Builtin::sub_group_barrier)) {
      Builder builder(barrier->getNextNode());
      tell(builder, Step::pass_sub_group_barrier, *barrier, {});
    }
  }

private:
  struct Operands {
    Value* address = nullptr;
    Value* bytes = nullptr;
    Value* object = nullptr;
    Value* position = nullptr;
    Value* value = nullptr;
  };

  static Value* linear_id(Builder& builder, Builtin id, Builtin size) {
    const auto read = [&](Builtin builtin, unsigned dimension) {
      return call_builtin(builder, builtin, builder.getInt64Ty(), builder.getInt32(dimension));
    };
    Value* linear = read(id, 2);
    for (const unsigned dimension : {1, 0})
      linear =
          builder.CreateAdd(builder.CreateMul(linear, read(size, dimension)), read(id, dimension));
    return linear;
  }

  /// OpenCL 1.2 has no atomic loads and stores, so programs poll volatile flags. But volatile local
  /// memory, with no atomic or fence in sight, counts on lanes that move in step.
  bool counts_as_atomic(const MemoryUse& use) const {
    const bool is_local =
        use.pointer()->getType()->getPointerAddressSpace() == spirv_to_llvm::local_space;
    return use.instruction->isAtomic() ||
           (use.instruction->isVolatile() && (has_atomics_ || !is_local));
  }

  bool acquires(const MemoryUse& use) const {
    return counts_as_atomic(use) && !use.instruction->use_empty();
  }

  void trace_access(const TracedUse& traced, bool may_acquire) {
    const auto& [use, extent] = traced;
    Instruction& access = *use.instruction;
    Builder builder(&access);
    Operands operands{builder.CreatePtrToInt(use.pointer(), builder.getInt64Ty()),
                      builder.CreateZExt(use.bytes(), builder.getInt64Ty()), extent.object,
                      builder.CreateAdd(extent.before, extent.offset)};
    if (!counts_as_atomic(use)) {
      if (use.writes) operands.value = fingerprint(builder, access);
      if (use.writes && operands.value == nullptr) operands.value = unique_value(builder);
      return tell(builder, use.writes ? Step::write : Step::read, access, operands);
    }

    const auto* update = dyn_cast<AtomicRMWInst>(&access);
    const bool only_stores =
        isa<StoreInst, MemIntrinsic>(access) ||
        (update != nullptr && update->use_empty() && update->getOperation() == AtomicRMWInst::Xchg);
    operands.value = builder.getInt32(only_stores ? 0 : 1);
    tell(builder, use.writes ? Step::atomic_write : Step::atomic_read, access, operands);
    if (use.writes && may_acquire) tell(builder, Step::release, access, {operands.address});
    builder.SetInsertPoint(access.getNextNode());
    if (acquires(use)) tell(builder, Step::acquire, access, {operands.address});
  }

  Value* unique_value(Builder& builder) const {
    Value* group = builder.CreateTrunc(group_, builder.getInt32Ty());
    return builder.CreateMul(
        builder.CreateAdd(builder.CreateShl(group, 13), builder.CreateNot(item_)),
        builder.getInt32(0x9e3779b1));
  }

  void tell(Builder& builder, Step step, const Instruction& origin,
            const Operands& operands) const {
    const auto wide = [&](Value* value) { return value != nullptr ? value : builder.getInt64(0); };
    tell_step(builder, kernel_.getArg(kernel_.arg_size() - 1),
              {builder.getInt32(static_cast<unsigned>(step)), builder.getInt32(unit_),
               builder.getInt32(place_of(origin, files_)), group_, item_, wide(operands.address),
               wide(operands.bytes), wide(operands.object), wide(operands.position),
               operands.value != nullptr ? operands.value : builder.getInt32(0)});
  }

  Function& kernel_;
  std::span<const spirv::SourceFile> files_;
  const bool has_atomics_;
  Value* group_ = nullptr;
  Value* item_ = nullptr;
  unsigned unit_ = max_unit;
};

} // namespace

void trace_steps(Function& kernel, const Request& request, std::vector<TracedUse> uses,
                 std::span<const spirv::SourceFile> files) {
  std::erase_if(uses, [&](const TracedUse& traced) { return !may_race(traced, request); });
  StepTracer tracer(kernel, files);
  tracer.trace_accesses(uses);
  tracer.trace_barriers();
}

} // namespace specfold::codegen::checks
