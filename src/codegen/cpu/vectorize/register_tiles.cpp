#include "codegen/cpu/vectorize/register_tiles.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/slices.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// The values that one loop computes for the code after it.
using Results = SmallVector<Instruction*>;

/// Deals the results of a loop of one block into tiles.
class Tiler {
public:
  Tiler(LaneAnalysis& analysis, const Simd& simd, BasicBlock& body)
      : analysis_(analysis), simd_(simd), body_(body) {}

  /// Empty if the loop is better left whole.
  SmallVector<Results> choose() {
    const unsigned usable = simd_.registers - tuning::operand_registers;
    unsigned carried = 0;
    for (const PHINode& phi : body_.phis()) carried += registers_for(phi);
    if (carried <= usable || any_of(body_, std::mem_fn(&Instruction::mayHaveSideEffects)))
      return {};

    Results results;
    std::size_t work = 0;
    for (Instruction& value : body_) {
      const auto is_inside = [&](User* user) {
        return cast<Instruction>(user)->getParent() == &body_;
      };
      if (all_of(value.users(), is_inside)) continue;
      results.push_back(&value);
      Slice& slice = slices_[&value];
      add_to_slice(slice, &value);
      work += slice.size();
      if (work > tuning::max_slice_overlap * size_) return {};
    }
    divide(results);

    const auto cost = [&](const Results& tile) {
      unsigned total = 0;
      for (const Instruction* instruction : slice_of(tile)) total += cost_of(*instruction);
      return total + (tuning::spill_cost * (std::max(registers_for(tile), usable) - usable));
    };
    unsigned tiled = 0;
    for (const Results& tile : tiles_) tiled += cost(tile);
    return tiles_.size() > 1 && tiled < cost(results) ? tiles_ : SmallVector<Results>();
  }

private:
  Slice slice_of(const Results& tile) const {
    Slice all;
    add_to_slice(all, body_.getTerminator());
    for (const Instruction* result : tile) all.insert_range(slices_.at(result));
    return all;
  }

  unsigned registers_for(const Value& value) const {
    return cpu::registers_for(value, analysis_, simd_);
  }

  unsigned registers_for(const Results& tile) const {
    unsigned registers = 0;
    for (const Instruction* value : slice_of(tile))
      registers += isa<PHINode>(value) ? registers_for(*value) : 0;
    return registers;
  }

  unsigned cost_of(const Instruction& instruction) const {
    const unsigned registers = registers_for(instruction);
    if (isa<PHINode, GetElementPtrInst, ExtractElementInst>(instruction)) return 0;
    if (isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction))
      return registers * tuning::expanded_size;
    const auto* load = dyn_cast<LoadInst>(&instruction);
    if (load == nullptr) return registers;
    const auto stride = analysis_.strides.of(load->getPointerOperand());
    const std::uint64_t bytes = body_.getDataLayout().getTypeStoreSize(load->getType());
    if (stride && (stride->step == 0 || (!load->getType()->isVectorTy() &&
                                         static_cast<std::uint64_t>(stride->step) == bytes)))
      return std::max(registers, 1U);
    return registers * (load->getType()->isVectorTy() ? tuning::shuffled_access_cost
                                                      : tuning::scattered_access_cost);
  }

  /// Halves `results` until they fit. A half grows by the result that shares most with it, and an
  /// operand counts for more the fewer use it. So an outer product is cut across its longer side.
  void divide(const Results& results) {
    if (results.size() < 2 || registers_for(results) <= tuning::tile_share * simd_.registers)
      return tiles_.push_back(results);

    DenseMap<const Instruction*, SmallVector<unsigned>> users;
    for (const auto [index, result] : enumerate(results))
      for (const Instruction* needed : slices_.at(result)) users[needed].push_back(index);

    constexpr double taken = -std::numeric_limits<double>::infinity();
    SmallVector<double> shared(results.size());
    for (std::size_t count = 0; count < results.size() / 2; ++count) {
      const auto next = max_element(shared) - shared.begin();
      shared[next] = taken;
      for (const Instruction* needed : slices_.at(results[next])) {
        const SmallVector<unsigned> others = std::exchange(users[needed], {});
        for (const unsigned other : others)
          shared[other] += cost_of(*needed) / static_cast<double>(others.size());
      }
    }
    std::array<Results, 2> halves;
    for (const auto [result, share] : zip_equal(results, shared))
      halves[share == taken ? 0 : 1].push_back(result);
    for (const Results& half : halves) divide(half);
  }

  LaneAnalysis& analysis_;
  const Simd& simd_;
  BasicBlock& body_;
  std::size_t size_ = body_.size();
  DenseMap<const Instruction*, Slice> slices_;
  SmallVector<Results> tiles_;
};

/// Puts a copy of the loop that computes only `tile` after `before`, and returns the block after
/// it.
BasicBlock* copy_tile(BasicBlock& body, BasicBlock& preheader, BasicBlock* before,
                      const Results& tile) {
  Slice slice;
  for (Instruction* result : tile) add_to_slice(slice, result);
  add_to_slice(slice, body.getTerminator());
  slice.remove(body.getTerminator());
  slice.insert(body.getTerminator());

  auto* loop = BasicBlock::Create(body.getContext(), "tile", body.getParent(), &body);
  auto* after = BasicBlock::Create(body.getContext(), "tiled", body.getParent(), &body);
  IRBuilder<>(before).CreateBr(loop);
  DenseMap<const Value*, Value*> copies{{&body, loop}};
  for (const Instruction* original : slice) {
    Instruction* copy = original->clone();
    copy->insertInto(loop, isa<PHINode>(copy) ? loop->begin() : loop->end());
    copies[original] = copy;
  }
  for (Instruction& copy : *loop)
    for (Use& operand : copy.operands())
      operand = copies.lookup_or(operand, isa<BasicBlock>(operand) ? after : operand.get());
  loop->replacePhiUsesWith(&body, loop);
  loop->replacePhiUsesWith(&preheader, before);
  for (Instruction* result : tile) result->replaceUsesOutsideBlock(copies.at(result), &body);
  return after;
}

struct TiledLoop {
  BasicBlock* preheader;
  BasicBlock* body;
  BasicBlock* exit;
  SmallVector<Results> tiles;
};

void split_into_tiles(const TiledLoop& loop) {
  loop.preheader->getTerminator()->eraseFromParent();
  BasicBlock* last = loop.preheader;
  for (const Results& tile : loop.tiles) last = copy_tile(*loop.body, *loop.preheader, last, tile);
  IRBuilder<>(last).CreateBr(loop.exit);
  loop.exit->replacePhiUsesWith(loop.body, last);
  loop.body->dropAllReferences();
  loop.body->eraseFromParent();
}

} // namespace

bool split_register_tiles(LaneAnalysis& analysis, const Simd& simd) {
  SmallVector<TiledLoop> chosen;
  for (const Loop* loop : analysis.innermost_loops()) {
    if (loop->getNumBlocks() != 1 || loop->getExitBlock() == nullptr) continue;
    auto tiles = Tiler(analysis, simd, *loop->getHeader()).choose();
    if (!tiles.empty())
      chosen.push_back(
          {loop->getLoopPreheader(), loop->getHeader(), loop->getExitBlock(), std::move(tiles)});
  }
  for (const TiledLoop& loop : chosen) split_into_tiles(loop);
  return !chosen.empty();
}

} // namespace specfold::codegen::cpu
