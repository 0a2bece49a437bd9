// The vector function is built by one walk of the block tree. A block is followed by its children,
// each behind a test of whether any lane waits there. Taking an edge records who waits at its
// target and the values of their phis; where the lanes are known to be together, it is a plain
// jump, so uniform branches and loops survive as they were. Values are only used within the subtree
// that defines them, so only phis need variables.

#include "codegen/cpu/vectorize/vectorize.hpp"

#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/masks.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

class Vectorizer {
public:
  Vectorizer(Function& function, const VectorizeOptions& options)
      : function_(function), tree_(function), lanes_(function.getContext(), tree_, options),
        divergence_(lanes_.divergence), builder_(lanes_.builder),
        mask_type_(lanes_.vector_of(builder_.getInt1Ty())) {}

  bool run() {
    BasicBlock* entry = &function_.getEntryBlock();
    builder_.SetInsertPoint(BasicBlock::Create(function_.getContext(), "entry", &function_, entry));
    build_subtree(entry, Constant::getAllOnesValue(mask_type_));
    builder_.CreateRetVoid();

    removeUnreachableBlocks(function_);
    DominatorTree dominators(function_);
    PromoteMemToReg(variables_, dominators);
    return lanes_.is_dense;
  }

private:
  /// Where lanes wait for a block.
  struct Landing {
    BasicBlock* start = nullptr;
    /// The mask of those waiting at a partial block; for any other, whether all are. Null when the
    /// block is only ever jumped to.
    AllocaInst* waiting = nullptr;
    /// What `waiting` holds, where one varying branch alone leads here. It is easier to test.
    Value* only_mask = nullptr;
  };

  AllocaInst* variable(Type* type, Value* initial) {
    variables_.push_back(new_variable(builder_, type));
    builder_.CreateStore(initial, variables_.back());
    return variables_.back();
  }

  Value* read(Value* variable) {
    return builder_.CreateLoad(cast<AllocaInst>(variable)->getAllocatedType(), variable);
  }

  // Phis

  /// Its lanes arrive separately, so a stride can only be tested once they have met.
  bool is_blended(const PHINode& phi) const {
    return divergence_.is_join(phi.getParent()) && divergence_.varies(&phi);
  }

  /// The forms that edges write, each a variable.
  Widened declare_phi(const PHINode& phi) {
    const auto unset = [&](Type* type) { return variable(type, PoisonValue::get(type)); };
    const auto stride = is_blended(phi) ? std::nullopt : lanes_.strides.of(&phi);
    Widened variables;
    if (stride) variables.first = unset(phi.getType());
    if (stride && stride->is_exact()) return variables;
    if (stride) variables.follows_stride = unset(builder_.getInt1Ty());
    for (Type* leaf : leaf_types(phi.getType()))
      variables.leaves.push_back(unset(lanes_.vector_of(leaf)));
    return variables;
  }

  void read_phi(PHINode& phi) {
    Widened forms = phis_.at(&phi);
    if (forms.first != nullptr) forms.first = read(forms.first);
    if (forms.follows_stride != nullptr) forms.follows_stride = read(forms.follows_stride);
    for (Value*& leaf : forms.leaves) leaf = read(leaf);
    if (is_blended(phi) && lanes_.strides.of(&phi))
      forms = follow_stride(lanes_, phi, std::move(forms.leaves));
    lanes_.define(&phi, std::move(forms));
  }

  /// With a `mask`, leaves alone what other lanes have written.
  void write_phi(const PHINode& phi, Value* value, Value* mask) {
    const auto write = [&](Value* variable, Value* form, Value* condition) {
      builder_.CreateStore(
          condition == nullptr ? form : builder_.CreateSelect(condition, form, read(variable)),
          variable);
    };
    const Widened& variables = phis_.at(&phi);
    if (variables.first != nullptr) {
      Value* taken = mask == nullptr ? nullptr : any_lane(builder_, mask);
      write(variables.first, lanes_.first(value), taken);
      if (variables.follows_stride != nullptr)
        write(variables.follows_stride, lanes_.follows_stride(value), taken);
    }
    if (variables.leaves.empty()) return;
    for (const auto [variable, leaf] : zip_equal(variables.leaves, lanes_.leaves(value)))
      write(variable, leaf, mask);
  }

  // Edges

  bool is_back_edge(const BasicBlock* from, const BasicBlock* to) const {
    return tree_.position(to) <= tree_.position(from);
  }

  /// No lane can be waiting anywhere between the two, so nothing is lost by going straight there.
  bool is_jump(const BasicBlock* from, const BasicBlock* to) const {
    if (divergence_.varies(from->getTerminator()) || divergence_.is_partial(to)) return false;
    return divergence_.keeps_together(from, is_back_edge(from, to) ? to : tree_.parent(to));
  }

  /// The block that `block` marks as waited for on behalf of all the paths that part at it.
  const BasicBlock* announced_by(const BasicBlock* block) const {
    const BasicBlock* meeting = divergence_.meeting_point(block);
    const bool may_be_empty = is_worth_speculating(block);
    return meeting == nullptr || divergence_.is_partial(meeting) || may_be_empty ? nullptr
                                                                                 : meeting;
  }

  /// Not so where a uniform branch has led into a block that other paths reach after parting.
  bool is_announced(const BasicBlock* from, const BasicBlock* to) const {
    for (; from != nullptr; from = tree_.parent(from))
      if (announced_by(from) == to) return true;
    return false;
  }

  void record_edge(const BasicBlock* from, const BasicBlock* to, Value* mask) {
    // Lanes that have left a loop have no further use for its phis.
    const bool is_alone = is_jump(from, to) || tree_.loop_headed_by(to) != nullptr ||
                          (to->hasNPredecessors(1) && !divergence_.is_join(to));
    for (const PHINode& phi : to->phis())
      write_phi(phi, phi.getIncomingValueForBlock(from), is_alone ? nullptr : mask);
    if (!divergence_.is_partial(to)) {
      if (is_jump(from, to) || is_announced(from, to)) return;
      mask = any_lane(builder_, mask);
    }
    AllocaInst* waiting = landings_.at(to).waiting;
    builder_.CreateStore(builder_.CreateOr(read(waiting), mask), waiting);
  }

  /// Leaves the builder where the block's children begin.
  void build_branch(const BasicBlock* block, bool is_speculated) {
    if (const BasicBlock* meeting = announced_by(block))
      builder_.CreateStore(builder_.getTrue(), landings_.at(meeting).waiting);

    const auto* branch = dyn_cast<BranchInst>(block->getTerminator());
    if (branch == nullptr) return;
    if (branch->isConditional() && (is_speculated || divergence_.varies(branch))) {
      Value* taken = narrow_mask(builder_, lanes_.mask, lanes_.vector(branch->getCondition()));
      const std::array masks{taken, builder_.CreateXor(lanes_.mask, taken)};
      for (const auto [index, mask] : enumerate(masks)) {
        const BasicBlock* target = branch->getSuccessor(index);
        record_edge(block, target, mask);
        if (target->hasNPredecessors(1) && tree_.parent(target) == block)
          landings_[target].only_mask = mask;
      }
      return;
    }

    auto* copy = cast<BranchInst>(builder_.Insert(branch->clone()));
    if (branch->isConditional()) copy->setCondition(lanes_.first(branch->getCondition()));
    BasicBlock* onward = new_block(builder_, "onward");
    for (unsigned index = 0; index < branch->getNumSuccessors(); ++index) {
      const BasicBlock* target = branch->getSuccessor(index);
      copy->setSuccessor(index, new_block(builder_, "edge"));
      builder_.SetInsertPoint(copy->getSuccessor(index));
      record_edge(block, target, lanes_.mask);
      builder_.CreateBr(is_jump(block, target) ? landings_.at(target).start : onward);
    }
    builder_.SetInsertPoint(onward);
  }

  // Blocks

  bool is_worth_speculating(const BasicBlock* block) const {
    if (!divergence_.is_partial(block) || !tree_.children(block).empty() ||
        tree_.loop_headed_by(block) != nullptr ||
        block->size() > tuning::max_speculated_instructions)
      return false;
    return all_of(*block, [](const Instruction& instruction) {
      if (isa<PHINode>(instruction) || instruction.isTerminator()) return true;
      const bool is_plain =
          isa<UnaryOperator, BinaryOperator, CmpInst, CastInst, SelectInst, GetElementPtrInst,
              MinMaxIntrinsic>(instruction) ||
          PatternMatch::match(&instruction, PatternMatch::m_Intrinsic<Intrinsic::fma>());
      return is_plain && !instruction.isIntDivRem() && !instruction.getType()->isVectorTy();
    });
  }

  void declare_landing(const BasicBlock* block) {
    Landing landing{new_block(builder_, block->getName())};
    if (divergence_.is_partial(block))
      landing.waiting = variable(mask_type_, Constant::getNullValue(mask_type_));
    else if (any_of(predecessors(block), [&](auto* from) { return !is_jump(from, block); }))
      landing.waiting = variable(builder_.getInt1Ty(), builder_.getFalse());
    landings_[block] = landing;
    for (const PHINode& phi : block->phis()) phis_[&phi] = declare_phi(phi);
  }

  void build_subtree(BasicBlock* block, Value* mask) {
    lanes_.mask = mask;
    for (PHINode& phi : block->phis()) read_phi(phi);
    for (Instruction& instruction :
         make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator()))
      widen(lanes_, instruction);

    for (const BasicBlock* child : tree_.children(block)) declare_landing(child);
    build_branch(block, is_worth_speculating(block));
    for (BasicBlock* child : tree_.children(block)) build_child(child, mask);
  }

  void build_child(BasicBlock* block, Value* parent_mask) {
    const Landing landing = landings_.at(block);
    const bool is_partial = divergence_.is_partial(block);
    const bool is_divergent_loop = is_partial && tree_.loop_headed_by(block) != nullptr;
    BasicBlock* after = new_block(builder_, "after");
    const auto waiting = [&] {
      return landing.only_mask != nullptr ? landing.only_mask : read(landing.waiting);
    };
    const auto enter_if_waited_for = [&] {
      builder_.CreateCondBr(is_partial ? any_lane(builder_, waiting()) : read(landing.waiting),
                            landing.start, after);
    };

    if (landing.waiting == nullptr)
      builder_.CreateBr(after);
    else if (is_divergent_loop || is_worth_speculating(block))
      builder_.CreateBr(landing.start);
    else
      enter_if_waited_for();

    builder_.SetInsertPoint(landing.start);
    Value* mask = is_partial ? waiting() : parent_mask;
    if (is_divergent_loop)
      builder_.CreateStore(Constant::getNullValue(mask_type_), landing.waiting);
    build_subtree(block, mask);
    if (is_divergent_loop)
      enter_if_waited_for();
    else
      builder_.CreateBr(after);
    builder_.SetInsertPoint(after);
  }

  Function& function_;
  BlockTree tree_;
  Lanes lanes_;
  const Divergence& divergence_;
  IRBuilder<>& builder_;
  Type* mask_type_;
  DenseMap<const BasicBlock*, Landing> landings_;
  DenseMap<const PHINode*, Widened> phis_;
  std::vector<AllocaInst*> variables_;
};

} // namespace

bool vectorize(Function& function, const VectorizeOptions& options) {
  return Vectorizer(function, options).run();
}

} // namespace specfold::codegen::cpu
