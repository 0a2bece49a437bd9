// A region is all that can run from one barrier, or from the start, until the next. Each region is
// copied into a loop of its own over the group's vectors, after which the group moves on to the
// region whose barrier they reached.
//
// Where the vectors cannot be shown to reach the same barrier, each notes where it waits, and a
// region runs only those that wait for it. So work-items may return before a barrier, as on a GPU.
// While any vector is at a pause, the regions that start at pauses run in turn.

#include "codegen/cpu/group/group_loops.hpp"

#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/group/crossings.hpp"
#include "codegen/cpu/group/pacing.hpp"
#include "codegen/cpu/group/sweep.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/tuning.hpp"
#include "support/fail.hpp"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

/// With pauses, barriers under conditions can make every region a copy of most of the kernel.
constexpr std::size_t max_copied_instructions = 2'000'000;

/// Whether more lies between `start` and the next barriers than is worth copying.
bool starts_long_stretch(const BasicBlock& start) {
  std::size_t size = 0;
  for (auto block = df_begin(&start); block != df_end(&start);) {
    const auto barrier =
        find_if(**block, [](const Instruction& each) { return is_barrier(&each); });
    size += std::distance(block->begin(), barrier);
    if (size > tuning::max_copied_stretch) return true;
    barrier == block->end() ? ++block : block.skipChildren();
  }
  return false;
}

/// After barriers under conditions, each region would have a copy of all that follows. So the
/// vectors also stop at the blocks that many regions lead to, or from which they would share
/// much, though they wait for no one there.
SmallVector<BasicBlock*> find_crowded_joins(Function& function, ArrayRef<CallInst*> barriers) {
  SmallPtrSet<const BasicBlock*, 16> with_barriers;
  for (const CallInst* barrier : barriers) with_barriers.insert(barrier->getParent());
  // The regions that leave each block, by the blocks where they start. Back edges are left out.
  DenseMap<const BasicBlock*, SmallSetVector<const BasicBlock*, 4>> leaving;
  SmallVector<BasicBlock*> crowded;
  for (BasicBlock* block : ReversePostOrderTraversal<Function*>(&function)) {
    SmallSetVector<const BasicBlock*, 4> regions;
    for (const BasicBlock* from : predecessors(block)) regions.insert_range(leaving.lookup(from));
    const bool is_crowded = regions.size() > tuning::max_region_copies ||
                            (regions.size() > 1 && starts_long_stretch(*block));
    if (is_crowded) crowded.push_back(block);
    if (is_crowded || regions.empty() || with_barriers.contains(block)) {
      regions.clear();
      regions.insert(block);
    }
    leaving[block] = std::move(regions);
  }
  return crowded;
}

class GroupLoops {
public:
  GroupLoops(Kernel& kernel, const VectorShape& shape, Order order, Scratch& scratch)
      : kernel_(kernel), function_(*kernel.function), shape_(shape), order_(order),
        scratch_(scratch), builder_(function_.getContext()) {}

  unsigned run() {
    split_at_barriers();
    move_private_arrays();
    analyze();

    builder_.SetInsertPoint(
        BasicBlock::Create(function_.getContext(), "entry", &function_, starts_.front()));
    for (AllocaInst* variable : find_all<AllocaInst>(function_))
      variable->moveBefore(*builder_.GetInsertBlock(), builder_.GetInsertPoint());
    Sweep& sweep = sweep_.emplace(kernel_, shape_, builder_, can_sweep_rows());
    next_region_ = new_variable(builder_, builder_.getInt32Ty(), "next_region");
    sweep.for_each_span([&] { run_regions(); });
    builder_.CreateRetVoid();

    removeUnreachableBlocks(function_);
    sweep.replace_indices();
    return sweep.row_dimension();
  }

private:
  void split_at_barriers() {
    starts_.push_back(&function_.getEntryBlock());
    // The earliest region runs first, and a real barrier must hold until all have left the others.
    auto barriers = find_calls(function_, spirv_to_llvm::Builtin::barrier);
    const auto is_pause = [](const CallInst* barrier) { return barrier->hasMetadata(pause_mark); };
    partition(barriers, [&](const CallInst* barrier) {
      return is_pause(barrier) || rounds_per_pace(*barrier) != 0;
    });
    pauses_ = count_if(barriers, is_pause);
    // A vector at a pause might wait for ever for one that has stopped at such a place.
    if (pauses_ == 0)
      for (BasicBlock* block : find_crowded_joins(function_, barriers))
        starts_.push_back(block->splitBasicBlock(block->getFirstNonPHIIt(), "rejoin"));
    for (CallInst* barrier : barriers) {
      starts_.push_back(barrier->getParent()->splitBasicBlock(barrier, "resume"));
      barrier->eraseFromParent();
    }
  }

  bool has_barriers() const { return starts_.size() > 1; }
  ArrayRef<BasicBlock*> resumptions() const { return ArrayRef(starts_).drop_front(); }
  /// The number after the last region's.
  unsigned finished() const { return starts_.size(); }

  Value* vector_number(IRBuilderBase& builder) const {
    Value* number = builder.getInt32(0);
    for (const unsigned dimension : {2, 1, 0}) {
      Value* count = shape_.count(kernel_, builder, dimension);
      if (count == builder.getInt32(1)) continue;
      number =
          builder.CreateNUWAdd(builder.CreateNUWMul(number, count),
                               read_index(builder, {Index::vector, dimension}, max_group_size));
    }
    return builder.CreateZExt(number, builder.getInt64Ty());
  }

  void move_private_arrays() {
    for (AllocaInst* array : find_all<AllocaInst>(function_)) {
      if (is_temporary(*array)) continue;
      const std::uint64_t bytes =
          alignTo(*array->getAllocationSize(function_.getDataLayout()), array->getAlign());
      const auto copies =
          has_barriers() ? Scratch::Copies::one_for_each_vector : Scratch::Copies::one;
      Value* address = scratch_.reserve(bytes, array->getAlign(), copies, "private");
      IRBuilder<> builder(array);
      if (has_barriers())
        address = builder.CreatePtrAdd(
            address, builder.CreateMul(vector_number(builder), builder.getInt64(bytes)));
      replace(*array, address);
    }
  }

  void analyze() {
    if (!has_barriers()) return;
    const BlockTree tree(function_);
    const Divergence divergence(tree, across_vectors);
    const bool is_in_step = pauses_ == 0 && all_of(resumptions(), [&](const BasicBlock* block) {
                              return divergence.keeps_together(block, nullptr);
                            });
    crossings_.emplace(function_, resumptions(), is_in_step ? &divergence : nullptr, scratch_);
    if (!is_in_step)
      waiting_at_ = scratch_.reserve(4, Align(4), Scratch::Copies::one_for_each_vector, "waiting");
  }

  bool can_sweep_rows() const {
    const auto is_local = [](const Value& value) {
      return value.getType()->isPointerTy() && !value.use_empty() &&
             value.getType()->getPointerAddressSpace() == spirv_to_llvm::local_space;
    };
    return order_ == Order::by_rows && !has_barriers() && none_of(function_.args(), is_local) &&
           none_of(function_.getParent()->globals(), is_local);
  }

  void run_regions() {
    SmallVector<BasicBlock*> heads;
    for (unsigned region = 0; region <= finished(); ++region)
      heads.push_back(new_block(builder_, "region"));
    // Out of step, any region may follow any other.
    BasicBlock* dispatch = waiting_at_ != nullptr ? new_block(builder_, "dispatch") : nullptr;
    builder_.CreateBr(heads.front());

    for (unsigned region = 0; region < finished(); ++region) {
      builder_.SetInsertPoint(heads[region]);
      const SmallVector<unsigned> targets = run_region(region);
      if (region != 0 && region < pauses_) {
        builder_.CreateBr(heads[region + 1]);
        continue;
      }
      if (dispatch != nullptr)
        builder_.CreateBr(dispatch);
      else
        go_on(targets, heads);
    }
    if (dispatch != nullptr) {
      builder_.SetInsertPoint(dispatch);
      go_on(to_vector(seq(1U, finished() + 1)), heads);
    }
    builder_.SetInsertPoint(heads.back());
  }

  void go_on(ArrayRef<unsigned> targets, ArrayRef<BasicBlock*> heads) {
    SwitchInst* onward =
        builder_.CreateSwitch(builder_.CreateLoad(builder_.getInt32Ty(), next_region_),
                              heads[targets.empty() ? finished() : targets.back()]);
    for (const unsigned target : targets.drop_back(targets.empty() ? 0 : 1))
      onward->addCase(builder_.getInt32(target), heads[target]);
  }

  /// Returns the regions that a vector may go on to.
  SmallVector<unsigned> run_region(unsigned region) {
    IRBuilder<> once(builder_.CreateStore(builder_.getInt32(finished()), next_region_));
    SmallVector<unsigned> targets;
    sweep_->for_each_vector([&] {
      Value* vector = vector_number(builder_);
      BasicBlock* done = new_block(builder_, "vector_done");
      if (region != 0) {
        if (waiting_at_ != nullptr) skip_unless_waiting_at(region, vector, done);
        crossings_->restore(starts_[region], blocks_of(region), once, builder_, vector);
      }
      targets = copy_region(region, vector, done);
      builder_.SetInsertPoint(done);
      if (waiting_at_ != nullptr) prefer_earliest_barrier(vector);
    });
    return targets;
  }

  Value* waiting_place(Value* vector) {
    return builder_.CreateGEP(builder_.getInt32Ty(), waiting_at_, vector);
  }

  void skip_unless_waiting_at(unsigned region, Value* vector, BasicBlock* done) {
    BasicBlock* waiting = new_block(builder_, "waiting");
    Value* place = builder_.CreateLoad(builder_.getInt32Ty(), waiting_place(vector));
    builder_.CreateCondBr(builder_.CreateICmpEQ(place, builder_.getInt32(region)), waiting, done);
    builder_.SetInsertPoint(waiting);
  }

  void prefer_earliest_barrier(Value* vector) {
    Value* own = builder_.CreateLoad(builder_.getInt32Ty(), waiting_place(vector));
    Value* others = builder_.CreateLoad(builder_.getInt32Ty(), next_region_);
    builder_.CreateStore(builder_.CreateBinaryIntrinsic(Intrinsic::umin, own, others),
                         next_region_);
  }

  SmallVector<BasicBlock*> blocks_of(unsigned region) const {
    df_iterator_default_set<BasicBlock*> visited;
    visited.insert(starts_.begin(), starts_.end());
    visited.erase(starts_[region]);
    SmallVector<BasicBlock*> blocks;
    for (BasicBlock* block : depth_first_ext(starts_[region], visited)) blocks.push_back(block);
    return blocks;
  }

  /// Returns the regions at which the copy stops.
  SmallVector<unsigned> copy_region(unsigned region, Value* vector, BasicBlock* done) {
    const SmallVector<BasicBlock*> blocks = blocks_of(region);
    const SmallVector<BasicBlock*> copies = copy_blocks(blocks);
    builder_.CreateBr(copies.front());

    SmallVector<unsigned> targets;
    for (const auto [block, copy] : zip_equal(blocks, copies)) {
      const unsigned target = find(starts_, block->getSingleSuccessor()) - starts_.begin();
      if (target == finished() && !isa<ReturnInst>(block->getTerminator())) continue;
      copy->getTerminator()->eraseFromParent();
      builder_.SetInsertPoint(copy);
      if (target != finished()) crossings_->save(starts_[target], blocks, builder_, vector);
      builder_.CreateStore(builder_.getInt32(target),
                           waiting_at_ != nullptr ? waiting_place(vector) : next_region_);
      builder_.CreateBr(done);
      if (!is_contained(targets, target)) targets.push_back(target);
    }
    return targets;
  }

  SmallVector<BasicBlock*> copy_blocks(ArrayRef<BasicBlock*> blocks) {
    ValueToValueMapTy copy_of;
    SmallVector<BasicBlock*> copies;
    for (BasicBlock* block : blocks) {
      copied_instructions_ += block->size();
      if (copied_instructions_ > max_copied_instructions)
        fail(errc::build, "splitting it at its barriers takes more than {} instructions",
             max_copied_instructions);
      copies.push_back(CloneBasicBlock(block, copy_of, "", &function_));
      copy_of[block] = copies.back();
    }
    for (BasicBlock* copy : copies)
      for (PHINode& phi : copy->phis())
        phi.removeIncomingValueIf(
            [&](unsigned index) { return copy_of.count(phi.getIncomingBlock(index)) == 0; });
    remapInstructionsInBlocks(copies, copy_of);
    return copies;
  }

  Kernel& kernel_;
  Function& function_;
  const VectorShape& shape_;
  Order order_;
  Scratch& scratch_;
  IRBuilder<> builder_;
  SmallVector<BasicBlock*> starts_; ///< Of each region, in the original code.
  unsigned pauses_ = 0;             ///< They start the regions from 1 on. No kernel is also paced.
  std::optional<Crossings> crossings_;
  std::optional<Sweep> sweep_;
  AllocaInst* next_region_ = nullptr;
  GlobalVariable* waiting_at_ = nullptr; ///< Null when the vectors are known to keep in step.
  std::size_t copied_instructions_ = 0;
};

} // namespace

void drop_lone_barriers(Kernel& kernel, const VectorShape& shape) {
  if (!kernel.facts().has_group_size()) return;
  IRBuilder<> constants(kernel.function->getContext());
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    if (shape.count(kernel, constants, dimension) != constants.getInt32(1)) return;
  for (CallInst* barrier : find_calls(*kernel.function, spirv_to_llvm::Builtin::barrier))
    if (!barrier->hasMetadata(pause_mark)) barrier->eraseFromParent();
}

unsigned build_group_loops(Kernel& kernel, const VectorShape& shape, Order order,
                           Scratch& scratch) {
  return GroupLoops(kernel, shape, order, scratch).run();
}

} // namespace specfold::codegen::cpu
