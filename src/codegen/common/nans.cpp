// Whether a result is NaN never depends on which NaN went in. So a NaN is settled only where it
// leaves arithmetic for good, and a loop that only computes pays nothing.

#include "codegen/common/instructions.hpp"
#include "codegen/common/same_bits.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

namespace specfold::codegen {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

bool is_real(const Value* value) { return value->getType()->isFPOrFPVectorTy(); }

/// To it, all NaNs are alike.
bool is_arithmetic(Instruction& instruction) {
  if (isa<BinaryOperator, FCmpInst, FPExtInst, FPTruncInst, FPToSIInst, FPToUIInst>(instruction))
    return true;
  if (isa<IntrinsicInst>(instruction)) return carried_operands(instruction).empty();
  const std::optional<Builtin> builtin = spirv_to_llvm::builtin_of(&instruction);
  return builtin == Builtin::math || builtin == Builtin::sub_group_reduce ||
         builtin == Builtin::sub_group_inclusive_scan ||
         builtin == Builtin::sub_group_exclusive_scan;
}

Instruction& user_of(const Use& use) { return *cast<Instruction>(use.getUser()); }

bool is_carried(const Use& use) {
  const MutableArrayRef<Use> carried = carried_operands(user_of(use));
  return &use >= carried.begin() && &use < carried.end();
}

SmallVector<Use*> uses_that_see_bits(Function& kernel) {
  SmallVector<Use*> uses;
  for (Instruction& instruction : instructions(kernel))
    for (Use& use : instruction.operands())
      if (is_real(use) && !is_carried(use) && !is_arithmetic(instruction)) uses.push_back(&use);
  return uses;
}

/// The loads and stores of an array that only ever holds floats of one type; none for any other.
SmallVector<Instruction*> float_accesses(Value& array) {
  SmallVector<Instruction*> accesses;
  for (SmallVector<Value*> pointers{&array}; !pointers.empty();) {
    for (User* user : pointers.pop_back_val()->users()) {
      if (isa<GEPOperator, AddrSpaceCastOperator>(user)) {
        pointers.push_back(user);
      } else if (isa<LoadInst, StoreInst>(user)) {
        Type* type = getLoadStoreType(user)->getScalarType();
        const auto* store = dyn_cast<StoreInst>(user);
        const auto* stored = store ? dyn_cast<Constant>(store->getValueOperand()) : nullptr;
        if (stored != nullptr && stored->isNullValue()) continue;
        if (!type->isFloatingPointTy() ||
            (!accesses.empty() && getLoadStoreType(accesses[0])->getScalarType() != type))
          return {};
        accesses.push_back(cast<Instruction>(user));
      } else if (const auto* fill = dyn_cast<MemSetInst>(user)) {
        if (!PatternMatch::match(fill->getValue(), PatternMatch::m_Zero())) return {};
      } else if (!isa<LifetimeIntrinsic>(user)) {
        return {};
      }
    }
  }
  return accesses;
}

/// Where floats come from. A *carrier* is an instruction that hands bits on, or a private or local
/// array of floats, which stands for all that is loaded from it.
class FloatOrigins {
public:
  enum Origin : std::uint8_t { computed = 1, copied = 2 };

  explicit FloatOrigins(Function& kernel) {
    const auto add_if_local = [&](Value& pointer) {
      const Type* type = pointer.getType();
      if (type->isPointerTy() && type->getPointerAddressSpace() == spirv_to_llvm::local_space)
        add_array(pointer);
    };
    for_each(kernel.args(), add_if_local);
    for_each(kernel.getParent()->globals(), add_if_local);
    for (Instruction& instruction : instructions(kernel)) {
      if (isa<AllocaInst>(instruction)) add_array(instruction);
      for (Use& use : carried_operands(instruction))
        if (is_real(use)) inputs_[&instruction].push_back(&use);
    }
    propagate();
  }

  Value* source(Value* value) const { return arrays_.lookup_or(value, value); }
  bool is_array_access(Value* access) const { return arrays_.contains(access); }
  ArrayRef<Use*> inputs(Value* carrier) const { return inputs_.find(carrier)->second; }

  unsigned of(Value* value) const {
    if (Value* carrier = source(value); inputs_.contains(carrier)) return origins_.lookup(carrier);
    if (isa<UndefValue, SIToFPInst, UIToFPInst>(value) ||
        PatternMatch::match(value, PatternMatch::m_NonNaN()))
      return 0;
    auto* instruction = dyn_cast<Instruction>(value);
    return instruction != nullptr && is_arithmetic(*instruction) ? computed : copied;
  }

private:
  void add_array(Value& array) {
    for (Instruction* access : float_accesses(array)) {
      arrays_[access] = &array;
      SmallVector<Use*, 2>& stored = inputs_[&array];
      if (isa<StoreInst>(access)) stored.push_back(&access->getOperandUse(0));
    }
  }

  void propagate() {
    DenseMap<Value*, SmallVector<Value*, 2>> outputs;
    SmallVector<std::pair<Value*, unsigned>> news;
    for (const auto& [carrier, uses] : inputs_) {
      for (Use* use : uses) {
        outputs[source(*use)].push_back(carrier);
        news.emplace_back(carrier, of(*use));
      }
    }
    while (!news.empty()) {
      const auto [carrier, origins] = news.pop_back_val();
      if ((origins & ~origins_[carrier]) == 0) continue;
      origins_[carrier] |= origins;
      for (Value* next : outputs[carrier]) news.emplace_back(next, origins);
    }
  }

  DenseMap<Value*, Value*> arrays_; ///< By access.
  DenseMap<Value*, SmallVector<Use*, 2>> inputs_;
  DenseMap<Value*, unsigned> origins_;
};

void settle_use(Use& use, NanPayload payload) {
  Instruction* place = &user_of(use);
  auto* phi = dyn_cast<PHINode>(place);
  if (phi != nullptr) place = phi->getIncomingBlock(use)->getTerminator();
  IRBuilder<> builder(place);
  APInt bits = payload == NanPayload::ones ? APInt::getAllOnes(64) : APInt::getZero(64);
  Value* nan = ConstantFP::getQNaN(use->getType(), /*Negative=*/false, &bits);
  Value* settled = builder.CreateSelect(builder.CreateFCmpUNO(use, use), nan, use);
  // A switch may lead here several times, always with one value.
  if (phi != nullptr)
    phi->setIncomingValueForBlock(place->getParent(), settled);
  else
    use = settled;
}

} // namespace

MutableArrayRef<Use> carried_operands(Instruction& instruction) {
  const MutableArrayRef<Use> all(instruction.op_begin(), instruction.op_end());
  if (!is_real(&instruction)) return {};
  if (isa<PHINode, ShuffleVectorInst, FreezeInst, UnaryOperator>(instruction)) return all;
  if (isa<SelectInst>(instruction)) return all.drop_front();
  if (isa<ExtractElementInst, InsertElementInst>(instruction)) return all.drop_back();
  const auto* call = dyn_cast<IntrinsicInst>(&instruction);
  const bool carries_first = call != nullptr && is_contained({Intrinsic::fabs, Intrinsic::copysign,
                                                              Intrinsic::arithmetic_fence},
                                                             call->getIntrinsicID());
  return all.take_front(carries_first ? 1 : 0);
}

void settle_nans(Function& kernel, NanPayload payload) {
  const FloatOrigins origins(kernel);
  SmallVector<Use*> seen = uses_that_see_bits(kernel);
  erase_if(seen, [&](const Use* use) { return origins.is_array_access(use->getUser()); });

  SmallVector<Use*> unsettled;
  SmallPtrSet<Value*, 16> mixed;
  while (!seen.empty()) {
    Use* use = seen.pop_back_val();
    const unsigned found = origins.of(*use);
    if (found == FloatOrigins::computed) unsettled.push_back(use);
    // What is computed must be settled before it mixes with what is copied.
    if (Value* carrier = origins.source(*use);
        found == (FloatOrigins::computed | FloatOrigins::copied) && mixed.insert(carrier).second)
      append_range(seen, origins.inputs(carrier));
  }
  for (Use* use : unsettled) settle_use(*use, payload);
}

Value* before_settling(Value* value) {
  using namespace PatternMatch;
  Value* original = nullptr;
  const auto test = [&](CmpInst::Predicate predicate) {
    return m_SpecificFCmp(predicate, m_Value(original), m_AnyZeroFP());
  };
  const bool settles =
      match(value, m_Select(test(CmpInst::FCMP_UNO), m_NaN(), m_Deferred(original))) ||
      match(value, m_Select(test(CmpInst::FCMP_ORD), m_Deferred(original), m_NaN()));
  return settles ? original : nullptr;
}

void keep_roots_settled(Function& kernel) {
  using namespace PatternMatch;
  for (SelectInst* select : find_all<SelectInst>(kernel)) {
    const bool is_nan_first = match(select->getTrueValue(), m_NaN());
    Value* root = is_nan_first ? select->getFalseValue() : select->getTrueValue();
    Value* operand = nullptr;
    if (!match(root, m_Sqrt(m_Value(operand))) ||
        !match(select->getCondition(),
               m_SpecificFCmp(is_nan_first ? CmpInst::FCMP_ULT : CmpInst::FCMP_OGE,
                              m_Specific(operand), m_AnyZeroFP())))
      continue;
    select->setCondition(IRBuilder<>(select).CreateFCmp(
        is_nan_first ? CmpInst::FCMP_UNO : CmpInst::FCMP_ORD, root, root));
  }
}

void drop_unseen_settling(Function& kernel) {
  SmallPtrSet<Value*, 32> seen;
  for (SmallVector<Use*> uses = uses_that_see_bits(kernel); !uses.empty();)
    if (auto* source = dyn_cast<Instruction>(uses.pop_back_val()->get());
        source != nullptr && seen.insert(source).second)
      append_range(uses, make_pointer_range(carried_operands(*source)));

  SmallVector<WeakTrackingVH> dropped;
  for (SelectInst* select : find_all<SelectInst>(kernel)) {
    Value* original = before_settling(select);
    if (original == nullptr) continue;
    select->replaceUsesWithIf(original, [&](Use& use) {
      return is_carried(use) ? !seen.contains(use.getUser()) : is_arithmetic(user_of(use));
    });
    dropped.emplace_back(select);
  }
  RecursivelyDeleteTriviallyDeadInstructionsPermissive(dropped);
}

} // namespace specfold::codegen
