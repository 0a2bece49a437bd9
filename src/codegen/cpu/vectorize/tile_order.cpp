#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/register_tiles.hpp"
#include "codegen/cpu/vectorize/slices.hpp"

#include <llvm/ADT/SmallVectorExtras.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

using Sequence = ArrayRef<Instruction*>;

/// Reorders the stretches of one block that have no side effects.
class BlockOrder {
public:
  BlockOrder(const LaneAnalysis& analysis, const Simd& simd) : analysis_(analysis), simd_(simd) {}

  void run(BasicBlock& block) {
    SmallVector<Instruction*> stretch;
    for (Instruction* next : to_vector(make_pointer_range(block))) {
      if (is_movable(*next)) {
        stretch.push_back(next);
        continue;
      }
      if (stretch.size() >= tuning::min_reordered_instructions) reorder(stretch, *next);
      placed_.insert_range(std::exchange(stretch, {}));
      placed_.insert(next);
    }
  }

private:
  static bool is_movable(const Instruction& instruction) {
    const auto* call = dyn_cast<CallInst>(&instruction);
    return !isa<PHINode, AllocaInst>(instruction) && !instruction.isTerminator() &&
           !instruction.mayHaveSideEffects() && (call == nullptr || !call->isConvergent());
  }

  unsigned registers_for(const Value* value) const {
    return cpu::registers_for(*value, analysis_, simd_);
  }

  void reorder(Sequence stretch, Instruction& end) {
    const SmallPtrSet<const User*, 32> members(from_range, stretch);
    const auto results = filter_to_vector(stretch, [&](const Instruction* value) {
      return any_of(value->users(), [&](const User* user) { return !members.contains(user); });
    });
    Sequence left = results;
    while (!left.empty()) {
      unsigned registers = 0;
      const Sequence tile = left.take_while([&, limit = simd_.registers / 2](const Value* result) {
        return std::exchange(registers, registers + registers_for(result)) < limit;
      });
      place(tile);
      left = left.drop_front(tile.size());
    }
    for (Instruction* unused : stretch) add_to_slice(placed_, unused);

    const Sequence tiled = placed_.getArrayRef().take_back(stretch.size());
    if (tuning::gain_to_reorder * reloads(tiled) < reloads(stretch))
      for (Instruction* instruction : tiled) instruction->moveBefore(end.getIterator());
  }

  /// The tile's chains advance side by side. Each load waits for its use.
  void place(Sequence tile) {
    Slice needed(tile.begin(), tile.end());
    for (std::size_t index = 0; index < needed.size(); ++index)
      for (Value* operand : needed[index]->operand_values())
        if (auto* source = dyn_cast<Instruction>(operand);
            source != nullptr && source->getParent() == tile[0]->getParent() &&
            !placed_.contains(source))
          needed.insert(source);
    auto steps = needed.takeVector();
    sort(steps, std::mem_fn(&Instruction::comesBefore));
    erase_if(steps, [&](const Instruction* step) {
      return registers_for(step) == 0 || isa<LoadInst, ExtractElementInst>(step);
    });
    DenseMap<const Value*, unsigned> depths;
    for (const Instruction* step : steps) {
      unsigned before = 0;
      for (const Value* operand : step->operand_values())
        before = std::max(before, depths.lookup(operand));
      depths[step] = before + 1;
    }
    sort(steps, [&](const Instruction* left, const Instruction* right) {
      return depths.at(left) != depths.at(right) ? depths.at(left) < depths.at(right)
                                                 : left->comesBefore(right);
    });
    for (Instruction* step : steps) add_to_slice(placed_, step);
    for (Instruction* result : tile) add_to_slice(placed_, result);
  }

  /// In registers, if those that were used last are the ones kept.
  unsigned reloads(Sequence order) const {
    SmallVector<const Value*> held;
    unsigned filled = 0;
    const auto release = [&](const Value* const* place) {
      filled -= registers_for(*place);
      held.erase(place);
    };
    const auto hold = [&](const Value* value) {
      held.push_back(value);
      for (filled += registers_for(value); filled > simd_.registers;) release(held.begin());
    };
    unsigned total = 0;
    for (const Instruction* instruction : order) {
      for (const Value* operand : instruction->operand_values()) {
        if (registers_for(operand) == 0) continue;
        if (const auto* place = find(held, operand); place != held.end())
          release(place);
        else
          total += registers_for(operand);
        if (!operand->hasOneUse()) hold(operand);
      }
      if (registers_for(instruction) != 0) hold(instruction);
    }
    return total;
  }

  const LaneAnalysis& analysis_;
  const Simd& simd_;
  Slice placed_;
};

} // namespace

void order_by_tiles(LaneAnalysis& analysis, const Simd& simd) {
  for (BasicBlock& block : analysis.function)
    if (block.size() > tuning::min_reordered_instructions) BlockOrder(analysis, simd).run(block);
}

} // namespace specfold::codegen::cpu
