#include "codegen/cpu/group/crossings.hpp"

#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/ADT/EquivalenceClasses.h>
#include <llvm/ADT/SmallBitVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

BasicBlock* block_of(const Use& use) {
  auto* user = cast<Instruction>(use.getUser());
  auto* phi = dyn_cast<PHINode>(user);
  return phi != nullptr ? phi->getIncomingBlock(use) : user->getParent();
}

bool is_cheap_and_pure(const Instruction& instruction) {
  if (index_of(&instruction)) return true;
  return isa<BinaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst, InsertElementInst,
             ShuffleVectorInst, MinMaxIntrinsic>(instruction) &&
         !instruction.isIntDivRem() && !instruction.getType()->isFPOrFPVectorTy();
}

AllocaInst* variable_for(Instruction& value) {
  IRBuilder<> builder(value.getParent(), *value.getInsertionPointAfterDef());
  AllocaInst* variable = new_variable(builder, value.getType(), value.getName());
  builder.CreateStore(&value, variable);
  return variable;
}

/// Masks are kept as whole lanes, since packing them to bits and back is slow on most targets.
Type* stored_type(Type* type) {
  return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(32) : type;
}

Value* copy_address(IRBuilderBase& builder, GlobalVariable* copies, Type* type, Value* vector) {
  return builder.CreateGEP(stored_type(type), copies, vector);
}

/// The kept values that `value` takes on through phis alone.
SmallVector<Instruction*> kept_sources(Instruction& value,
                                       const SmallSetVector<Instruction*, 32>& kept) {
  SmallVector<Instruction*> sources;
  SmallSetVector<PHINode*, 4> phis;
  if (auto* phi = dyn_cast<PHINode>(&value)) phis.insert(phi);
  for (unsigned index = 0; index < std::min<std::size_t>(phis.size(), tuning::max_followed_phis);
       ++index)
    for (Value* incoming : phis[index]->incoming_values()) {
      if (auto* source = dyn_cast<Instruction>(incoming); kept.contains(source))
        sources.push_back(source);
      else if (auto* phi = dyn_cast<PHINode>(incoming))
        phis.insert(phi);
    }
  return sources;
}

} // namespace

struct Crossings::Restoration {
  IRBuilderBase& once;
  IRBuilderBase& each;
  Value* vector;
  DenseMap<const Value*, Value*> recovered;
};

Crossings::Crossings(Function& function, ArrayRef<BasicBlock*> resumptions,
                     const Divergence* divergence, Scratch& scratch)
    : divergence_(divergence) {
  find_live_values(function, resumptions);

  const auto crossing = to_vector(make_first_range(passages_));
  SmallSetVector<Instruction*, 32> kept;
  for (Instruction* value : crossing) {
    unsigned budget = tuning::recomputation_budget;
    if (can_recompute(value, budget))
      plan_recomputation(value);
    else
      kept.insert(value);
  }
  reserve_copies(kept, scratch);
  for (Instruction* value : crossing) make_variable(*value, passages_[value]);
}

// A phi shares its place with what flows into it, unless some barrier needs both. So a sum that a
// loop carries is not copied by the regions that leave it alone.
void Crossings::reserve_copies(const SmallSetVector<Instruction*, 32>& kept, Scratch& scratch) {
  EquivalenceClasses<Instruction*> places;
  DenseMap<const Instruction*, SmallBitVector> barriers_of; // For the leader of each place.
  for (Instruction* value : kept) {
    places.insert(value);
    barriers_of[value].resize(live_.size());
  }
  for (const auto [barrier, values] : enumerate(make_second_range(live_)))
    for (Instruction* value : values)
      if (kept.contains(value)) barriers_of[value].set(barrier);

  for (Instruction* value : kept) {
    for (Instruction* source : kept_sources(*value, kept)) {
      const SmallBitVector own = barriers_of[places.getLeaderValue(value)];
      const SmallBitVector others = barriers_of[places.getLeaderValue(source)];
      if (!own.anyCommon(others)) barriers_of[*places.unionSets(value, source)] = own | others;
    }
  }

  for (Instruction* value : kept) {
    GlobalVariable*& place = passages_[places.getLeaderValue(value)].copies;
    const DataLayout& layout = value->getDataLayout();
    Type* type = stored_type(value->getType());
    if (place == nullptr)
      place = scratch.reserve(layout.getTypeAllocSize(type),
                              std::min(layout.getABITypeAlign(type), Align(64)),
                              Scratch::Copies::one_for_each_vector, "kept");
    passages_[value].copies = place;
  }
}

void Crossings::find_live_values(Function& function, ArrayRef<BasicBlock*> resumptions) {
  for (const BasicBlock* resumption : resumptions) live_[resumption] = {};
  for (Instruction& value : instructions(function)) {
    if (isa<AllocaInst>(value)) continue;
    SmallPtrSet<const BasicBlock*, 16> visited{value.getParent()};
    auto pending = map_to_vector(value.uses(), block_of);
    while (!pending.empty()) {
      BasicBlock* block = pending.pop_back_val();
      if (!visited.insert(block).second) continue;
      append_range(pending, predecessors(block));
      if (const auto live = live_.find(block); live != live_.end()) {
        live->second.push_back(&value);
        passages_[&value];
      }
    }
  }
}

bool Crossings::is_shared(const Instruction& value) const {
  return divergence_ != nullptr && !divergence_->varies(&value) && !index_of(&value);
}

// An operand dominates its user, so it cannot be computed anew while the user's value is live.
bool Crossings::can_recompute(const Value* value, unsigned& budget) const {
  const auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr || is_shared(*instruction)) return true;
  if (budget == 0 || !is_cheap_and_pure(*instruction)) return false;
  --budget;
  return all_of(instruction->operands(),
                [&](const Value* operand) { return can_recompute(operand, budget); });
}

void Crossings::plan_recomputation(Value* value) {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return;
  if (is_shared(*instruction)) {
    AllocaInst*& shared = passages_[instruction].shared;
    if (shared == nullptr) shared = variable_for(*instruction);
  } else if (operands_.try_emplace(instruction, instruction->operand_values()).second) {
    for (Value* operand : instruction->operands()) plan_recomputation(operand);
  }
}

void Crossings::make_variable(Instruction& value, Passage& passage) {
  const auto uses = to_vector(make_pointer_range(value.uses()));
  passage.variable = variable_for(value);
  DenseMap<BasicBlock*, Value*> loads;
  for (Use* use : uses) {
    BasicBlock* block = block_of(*use);
    if (block == value.getParent()) continue;
    Value*& load = loads[block];
    if (load == nullptr)
      load = IRBuilder<>(block, block->getFirstInsertionPt())
                 .CreateLoad(value.getType(), passage.variable);
    use->set(load);
  }
}

Value* Crossings::recover(Value* value, Restoration& restoration) const {
  auto* instruction = dyn_cast<Instruction>(value);
  if (instruction == nullptr) return value;
  if (Value* known = restoration.recovered.lookup(value)) return known;

  IRBuilderBase& each = restoration.each;
  Type* type = value->getType();
  const Passage passage = passages_.lookup(instruction);
  Value* result = nullptr;
  if (passage.shared != nullptr) {
    result = restoration.once.CreateLoad(type, passage.shared);
  } else if (const auto operands = operands_.find(instruction); operands != operands_.end()) {
    Instruction* copy = instruction->clone();
    for (const auto [index, operand] : enumerate(operands->second))
      copy->setOperand(index, recover(operand, restoration));
    result = each.Insert(copy);
  } else {
    result = each.CreateAlignedLoad(stored_type(type),
                                    copy_address(each, passage.copies, type, restoration.vector),
                                    passage.copies->getAlign());
    if (result->getType() != type) result = each.CreateIsNeg(result);
  }
  restoration.recovered[value] = result;
  return result;
}

void Crossings::restore(const BasicBlock* resumption, ArrayRef<BasicBlock*> to_run,
                        IRBuilderBase& once, IRBuilderBase& each, Value* vector) const {
  Restoration restoration{once, each, vector, DenseMap<const Value*, Value*>()};
  SmallPtrSet<const Value*, 32> touched;
  for (const BasicBlock* block : to_run)
    for (const Instruction& access : *block) touched.insert(getLoadStorePointerOperand(&access));
  for (Instruction* value : live_.at(resumption))
    if (AllocaInst* variable = passages_.lookup(value).variable; touched.contains(variable))
      each.CreateStore(recover(value, restoration), variable);
}

void Crossings::save(const BasicBlock* resumption, ArrayRef<BasicBlock*> just_run,
                     IRBuilderBase& builder, Value* vector) const {
  const SmallPtrSet<const BasicBlock*, 32> has_run(from_range, just_run);
  for (Instruction* value : live_.at(resumption)) {
    const Passage passage = passages_.lookup(value);
    if (passage.copies == nullptr || !has_run.contains(value->getParent())) continue;
    Type* type = value->getType();
    builder.CreateAlignedStore(
        builder.CreateSExt(builder.CreateLoad(type, passage.variable), stored_type(type)),
        copy_address(builder, passage.copies, type, vector), passage.copies->getAlign());
  }
}

} // namespace specfold::codegen::cpu
