// Operations that combine the lanes of a vector: sub-group functions, and atomics on one address.

#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"
#include "spirv_to_llvm/builtins.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;
using spirv_to_llvm::Reduction;

namespace {

/// Combines the active lanes of one value.
class Combiner {
public:
  Combiner(Lanes& lanes, Reduction reduction, Value* original)
      : lanes_(lanes), builder_(lanes.builder), reduction_(reduction),
        identity_(lanes.splat(spirv_to_llvm::identity_of(reduction, original->getType()))),
        input_(builder_.CreateSelect(lanes.mask, lanes.vector(original), identity_)) {}

  Value* total() {
    Value* vector = input_;
    for (unsigned half = lanes_.width() / 2; half > 0; half /= 2)
      vector = spirv_to_llvm::combine(builder_, reduction_, slice(builder_, vector, 0, half),
                                      slice(builder_, vector, half, half));
    return builder_.CreateExtractElement(vector, std::uint64_t{0});
  }

  Value* inclusive_scan() {
    Value* vector = input_;
    for (unsigned distance = 1; distance < lanes_.width(); distance *= 2)
      vector = spirv_to_llvm::combine(builder_, reduction_, shift_up(vector, distance), vector);
    return vector;
  }

  Value* exclusive_scan() { return shift_up(inclusive_scan(), 1); }

private:
  Value* shift_up(Value* vector, unsigned distance) {
    SmallVector<int, 64> picks;
    for (unsigned lane = 0; lane < lanes_.width(); ++lane)
      picks.push_back(static_cast<int>(lanes_.width() + lane - distance));
    return builder_.CreateShuffleVector(identity_, vector, picks);
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  Reduction reduction_;
  Value* identity_;
  Value* input_;
};

Value* shuffle(Lanes& lanes, Value* data, Value* source) {
  IRBuilder<>& builder = lanes.builder;
  Value* vector = builder.CreateFreeze(lanes.vector(data));
  if (!lanes.varies(source))
    return lanes.splat(builder.CreateExtractElement(
        vector, builder.CreateAnd(lanes.first(source), lanes.width() - 1)));

  // LLVM makes a permute of this where the target has one.
  Value* sources = builder.CreateAnd(builder.CreateFreeze(lanes.vector(source)), lanes.width() - 1);
  Value* result = PoisonValue::get(vector->getType());
  for (unsigned lane = 0; lane < lanes.width(); ++lane) {
    Value* picked =
        builder.CreateExtractElement(vector, builder.CreateExtractElement(sources, lane));
    result = builder.CreateInsertElement(result, picked, lane);
  }
  return result;
}

std::optional<Reduction> reduction_of(AtomicRMWInst::BinOp operation) {
  switch (operation) {
  case AtomicRMWInst::Add:
  case AtomicRMWInst::Sub: return Reduction::add;
  case AtomicRMWInst::And: return Reduction::bit_and;
  case AtomicRMWInst::Or: return Reduction::bit_or;
  case AtomicRMWInst::Xor: return Reduction::bit_xor;
  case AtomicRMWInst::Min: return Reduction::smin;
  case AtomicRMWInst::Max: return Reduction::smax;
  case AtomicRMWInst::UMin: return Reduction::umin;
  case AtomicRMWInst::UMax: return Reduction::umax;
  default: return std::nullopt;
  }
}

} // namespace

Value* widen_sub_group(Lanes& lanes, CallInst& call) {
  IRBuilder<>& builder = lanes.builder;
  const Builtin builtin = *spirv_to_llvm::builtin_of(&call);
  Value* data = call.getArgOperand(0);
  if (builtin == Builtin::sub_group_ballot)
    return builder.CreateZExt(
        mask_bits(builder, narrow_mask(builder, lanes.mask, lanes.vector(data))), call.getType());
  if (builtin == Builtin::sub_group_shuffle) return shuffle(lanes, data, call.getArgOperand(1));

  const auto reduction = cast<ConstantInt>(call.getArgOperand(1))->getZExtValue();
  Combiner combiner(lanes, static_cast<Reduction>(reduction), data);
  if (builtin == Builtin::sub_group_reduce) return combiner.total();
  return builtin == Builtin::sub_group_inclusive_scan ? combiner.inclusive_scan()
                                                      : combiner.exclusive_scan();
}

// One atomic does the work of all lanes; each then gets what it would have seen in its turn.
Values widen_atomic(Lanes& lanes, AtomicRMWInst& atomic) {
  const auto reduction = reduction_of(atomic.getOperation());
  if (!reduction || lanes.varies(atomic.getPointerOperand())) return replicate(lanes, atomic);

  IRBuilder<>& builder = lanes.builder;
  Combiner combiner(lanes, *reduction, atomic.getValOperand());
  Value* before = builder.CreateAtomicRMW(
      atomic.getOperation(), lanes.first(atomic.getPointerOperand()), combiner.total(),
      atomic.getAlign(), atomic.getOrdering(), atomic.getSyncScopeID());
  if (atomic.use_empty()) return {};
  if (atomic.getOperation() == AtomicRMWInst::Sub)
    return {builder.CreateSub(lanes.splat(before), combiner.exclusive_scan())};
  return {
      spirv_to_llvm::combine(builder, *reduction, lanes.splat(before), combiner.exclusive_scan())};
}

} // namespace specfold::codegen::cpu
