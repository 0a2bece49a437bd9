// The vectorizer keeps a lane that has left a loop idle until all have left, so a lane that has
// taken a lock would never come to release it. Here the code around the pauses becomes the body of
// one loop, in which each lane keeps its own place:
//
//     do {
//       if (rank == sub_group_reduce_min(rank)) run from `place` to the next stop, and note both;
//     } while (rank != leaving);
//
// All that lies between two stops ends by itself. Lanes stop at a pause, and before a meeting,
// which is a barrier or a sub-group operation. The ranks let paused lanes go before any meeting,
// and meetings go in the order of the source, so that each has the same lanes as it would have had.
//
// The result is still the code of one work-item, and is vectorized like any other.

#include "codegen/common/variables.hpp"
#include "codegen/cpu/analysis/block_tree.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/group/group_loops.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/progress/progress.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/CFG.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// The lanes with the lowest go first.
namespace rank {
constexpr unsigned entering = 0;
/// Followed by room for one rank for each lane.
constexpr unsigned paused = 1;
constexpr unsigned first_meeting = 128;
constexpr unsigned leaving = ~0U;
} // namespace rank

using BlockSet = SetVector<BasicBlock*>;

bool is_meeting(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call != nullptr && call->isConvergent() && !call->hasMetadata(pause_mark);
}

bool starts_with_meeting(const BasicBlock* block) { return is_meeting(block->front()); }
bool is_pause(const BasicBlock* block) { return block->front().hasMetadata(pause_mark); }

BlockSet all_leading_to(BlockSet blocks) {
  for (std::size_t next = 0; next < blocks.size(); ++next)
    blocks.insert_range(predecessors(blocks[next]));
  return blocks;
}

BlockSet all_following(BlockSet blocks) {
  for (std::size_t next = 0; next < blocks.size(); ++next)
    blocks.insert_range(successors(blocks[next]));
  return blocks;
}

/// The blocks with effects that a lane can reach, before any meeting, once it has left `blocks`.
BlockSet effects_after(const BlockSet& blocks) {
  BlockSet reached = blocks;
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (BasicBlock* successor : successors(reached[next]))
      if (!starts_with_meeting(successor)) reached.insert(successor);
  reached.remove_if([&](BasicBlock* block) {
    return blocks.contains(block) || none_of(*block, std::mem_fn(&Instruction::mayHaveSideEffects));
  });
  return reached;
}

class Turns {
public:
  Turns(Function& function, unsigned width)
      : function_(function), width_(width), builder_(function.getContext()) {}

  void run() {
    split_at_meetings_and_ends();
    choose_blocks();
    const SmallVector<Stop> stops = find_stops();
    variables_ = move_values_to_variables(function_);
    build_loop(stops);
    move_variables_to_values(function_, variables_);
  }

private:
  struct Stop {
    BasicBlock* from;
    BasicBlock* to;
    unsigned rank;
  };

  void split_at_meetings_and_ends() {
    for (Instruction* instruction : find_all<Instruction>(function_))
      if (is_meeting(*instruction) || isa<ReturnInst, UnreachableInst>(instruction))
        instruction->getParent()->splitBasicBlock(instruction);
  }

  /// What comes before every pause stays as it is, and so does what no paused lane can wait for.
  void choose_blocks() {
    const BlockSet pauses(from_range, make_filter_range(make_pointer_range(function_), is_pause));
    const BlockSet approach = all_leading_to(pauses);
    before_ = approach;
    before_.set_subtract(all_following(pauses));
    within_ = all_leading_to(effects_after(approach));
    within_.set_union(approach);
    within_.set_subtract(before_);
  }

  SmallVector<Stop> find_stops() {
    const BlockTree tree(function_);
    SmallVector<Stop> stops;
    for (BasicBlock& from : function_)
      for (BasicBlock* to : BlockSet(from_range, successors(&from)))
        if (const auto rank = rank_of_edge(&from, to, tree)) stops.push_back({&from, to, *rank});
    return stops;
  }

  /// Nothing where lanes do not stop.
  std::optional<unsigned> rank_of_edge(BasicBlock* from, BasicBlock* to,
                                       const BlockTree& tree) const {
    if (!within_.contains(to))
      return within_.contains(from) ? std::optional(rank::leaving) : std::nullopt;
    if (starts_with_meeting(to)) return rank::first_meeting + (2 * tree.position(to));
    if (before_.contains(from)) return rank::entering;

    const Loop* loop = tree.loops().getLoopFor(to);
    if (loop == nullptr || !(is_pause(to) || (to == loop->getHeader() && loop->contains(from))))
      return std::nullopt;
    const BasicBlock* meeting = last_meeting(*loop, tree);
    // In a loop with meetings, all lanes have their turn in every round.
    if (is_pause(to)) return meeting == nullptr ? std::optional(rank::paused) : std::nullopt;
    // A lane must not start the next round while another has a meeting left in this one.
    if (meeting == nullptr ||
        (tree.loops().getLoopFor(meeting) == loop && tree.dominates(meeting, from)))
      return std::nullopt;
    unsigned end = 0;
    for (const BasicBlock* block : loop->blocks()) end = std::max(end, tree.position(block));
    return rank::first_meeting + (2 * end) + 1;
  }

  static const BasicBlock* last_meeting(const Loop& loop, const BlockTree& tree) {
    for (const BasicBlock* block : reverse(tree.order()))
      if (loop.contains(block) && starts_with_meeting(block)) return block;
    return nullptr;
  }

  AllocaInst* new_number(const Twine& name) {
    variables_.push_back(new_variable(builder_, builder_.getInt32Ty(), name));
    IRBuilder<>(variables_.back()->getNextNode())
        .CreateStore(builder_.getInt32(0), variables_.back());
    return variables_.back();
  }

  Value* read(AllocaInst* number) { return builder_.CreateLoad(builder_.getInt32Ty(), number); }

  void build_loop(ArrayRef<Stop> stops) {
    builder_.SetInsertPoint(&function_.getEntryBlock());
    place_ = new_number("place");
    rank_ = new_number("rank");
    BasicBlock* header = new_block(builder_, "turn");
    BasicBlock* resume = new_block(builder_, "take_turn");
    BasicBlock* latch = new_block(builder_, "turn_done");
    BasicBlock* exit = new_block(builder_, "turns_done");

    BlockSet inner_places;
    BlockSet outer_places;
    for (const Stop& stop : stops) {
      BlockSet& places = stop.rank == rank::leaving ? outer_places : inner_places;
      places.insert(stop.to);
      builder_.SetInsertPoint(new_block(builder_, "stop"));
      stop.from->getTerminator()->replaceSuccessorWith(stop.to, builder_.GetInsertBlock());
      builder_.CreateStore(builder_.getInt32(find(places, stop.to) - places.begin()), place_);
      builder_.CreateStore(builder_.getInt32(stop.rank), rank_);
      builder_.CreateBr(before_.contains(stop.from) ? header : latch);
    }

    builder_.SetInsertPoint(header);
    builder_.CreateCondBr(has_turn(), resume, latch);
    builder_.SetInsertPoint(resume);
    go_to_place(inner_places);
    builder_.SetInsertPoint(latch);
    builder_.CreateCondBr(builder_.CreateICmpEQ(read(rank_), builder_.getInt32(rank::leaving)),
                          exit, header);
    builder_.SetInsertPoint(exit);
    go_to_place(outer_places);
  }

  /// Lanes in step can undo each other's tries for ever, so now and then each runs alone.
  Value* has_turn() {
    AllocaInst* turns = new_number("turns");
    Value* turn = builder_.CreateAdd(read(turns), builder_.getInt32(1));
    builder_.CreateStore(turn, turns);
    Value* period = builder_.getInt32(tuning::turns_per_solo);
    Value* is_solo = builder_.CreateIsNull(builder_.CreateURem(turn, period));
    Value* lane = read_index(builder_, {Index::lane}, width_);
    Value* place_in_line =
        builder_.CreateAnd(builder_.CreateSub(lane, builder_.CreateUDiv(turn, period)), width_ - 1);

    Value* own = read(rank_);
    Value* is_paused = builder_.CreateICmpEQ(own, builder_.getInt32(rank::paused));
    own = builder_.CreateSelect(builder_.CreateAnd(is_solo, is_paused),
                                builder_.CreateAdd(own, place_in_line), own);
    Value* lowest = spirv_to_llvm::call_builtin(
        builder_, spirv_to_llvm::Builtin::sub_group_reduce, own->getType(),
        {own, builder_.getInt32(static_cast<unsigned>(spirv_to_llvm::Reduction::umin))});
    return builder_.CreateICmpEQ(own, lowest);
  }

  void go_to_place(const BlockSet& places) {
    if (places.empty()) {
      builder_.CreateRetVoid();
      return;
    }
    SwitchInst* choice = builder_.CreateSwitch(read(place_), places.front());
    for (const auto [number, place] : drop_begin(enumerate(places)))
      choice->addCase(builder_.getInt32(number), place);
  }

  Function& function_;
  unsigned width_;
  IRBuilder<> builder_;
  BlockSet before_; ///< These lead to a pause, and follow none.
  BlockSet within_; ///< The body of the new loop.
  std::vector<AllocaInst*> variables_;
  AllocaInst* place_ = nullptr;
  AllocaInst* rank_ = nullptr;
};

} // namespace

void let_lanes_take_turns(Function& function, unsigned width) { Turns(function, width).run(); }

} // namespace specfold::codegen::cpu
