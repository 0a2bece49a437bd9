#include "codegen/cpu/vectorize/loop_shapes.hpp"

#include "codegen/checks/checks.hpp"
#include "codegen/cpu/group/pacing.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/lanes.hpp"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

class Loops {
public:
  explicit Loops(LaneAnalysis& analysis)
      : analysis_(analysis), divergence_(analysis.divergence), strides_(analysis.strides) {}

  SmallVector<Loop*> innermost(bool (Loops::*test)(const Loop&) const) const {
    auto loops = analysis_.innermost_loops();
    erase_if(loops, [&](const Loop* loop) { return !(this->*test)(*loop); });
    return loops;
  }

  bool mostly_gathers(const Loop& loop) const {
    if (!divergence_.is_partial(loop.getHeader()) || loop.getUniqueExitBlock() == nullptr)
      return false;
    unsigned gathers = 0;
    unsigned work = 0;
    for (const Instruction* instruction : contents(loop)) {
      // Checks cost far less one lane at a time.
      if (checks::is_check_call(instruction)) {
        ++gathers;
        continue;
      }
      if (is_costly_call(instruction)) return false;
      const Value* pointer = getLoadStorePointerOperand(instruction);
      gathers += pointer != nullptr && !strides_.of(pointer) ? 1 : 0;
      work += isa<PHINode, BranchInst, CastInst, GetElementPtrInst>(instruction) ? 0 : 1;
    }
    return gathers * tuning::gather_cost >= work;
  }

  bool leaps(const Loop& loop) const {
    Evolution& evolution = analysis_.evolution();
    const auto varying_phis =
        count_if(loop.getHeader()->phis(), [&](const PHINode& phi) { return !strides_.of(&phi); });
    const unsigned trips = evolution.max_trips(*loop.getHeader());
    if (varying_phis > tuning::max_paced_phis || (trips != 0 && trips < tuning::min_paced_trips))
      return false;
    return none_of(contents(loop), is_barrier) && count_leaps(loop) != 0;
  }

  std::size_t count_leaps(const Loop& loop) const {
    Evolution& evolution = analysis_.evolution();
    return count_if(contents(loop), [&](Instruction* instruction) {
      Value* pointer = getLoadStorePointerOperand(instruction);
      if (pointer == nullptr || !isa<Argument>(getUnderlyingObject(pointer)) ||
          pointer->getType()->getPointerAddressSpace() == spirv_to_llvm::local_space)
        return false;
      const auto stride = strides_.of(pointer);
      const auto size =
          instruction->getDataLayout().getTypeStoreSize(getLoadStoreType(instruction));
      return stride && stride->step == static_cast<std::int64_t>(size) &&
             evolution.may_leap(pointer, *loop.getHeader(), size, tuning::min_leap_elements);
    });
  }

  bool walks_rows(const Loop& loop) const {
    Evolution& evolution = analysis_.evolution();
    const unsigned trips = evolution.max_trips(*loop.getHeader());
    if (loop.getNumBlocks() != 1 || loop.getHeader()->size() > tuning::max_walking_size ||
        !is_even(loop, evolution) || (trips != 0 && trips < 2 * tuning::walking_unroll_count) ||
        any_of(contents(loop), is_costly_call))
      return false;
    return any_of(contents(loop), [&](Instruction* instruction) {
      Value* pointer = getLoadStorePointerOperand(instruction);
      if (pointer == nullptr) return false;
      const auto stride = strides_.of(pointer);
      const std::uint64_t size =
          instruction->getDataLayout().getTypeStoreSize(getLoadStoreType(instruction));
      return (!stride || std::abs(stride->step) / size >= tuning::walking_unroll_count) &&
             evolution.walks(pointer, *loop.getHeader(), size);
    });
  }

private:
  /// Most vectors stay whole to the end, as when each work-item takes a slice of an array.
  bool is_even(const Loop& loop, Evolution& evolution) const {
    return !divergence_.is_partial(loop.getHeader()) ||
           evolution.is_counted_by(*loop.getHeader(), [&](const Value* value) {
             return index_of(value) || !divergence_.varies(value);
           });
  }

  static bool is_costly_call(const Instruction* instruction) {
    return isa<CallInst>(instruction) && !isa<IntrinsicInst>(instruction);
  }

  static SmallVector<Instruction*> contents(const Loop& loop) {
    SmallVector<Instruction*> all;
    for (BasicBlock* block : loop.blocks()) append_range(all, make_pointer_range(*block));
    return all;
  }

  LaneAnalysis& analysis_;
  const Divergence& divergence_;
  const Strides& strides_;
};

/// The new function takes what the loop uses, and returns the phis of its exit.
void outline(Loop& loop) {
  BasicBlock* preheader = loop.getLoopPreheader();
  BasicBlock* exit = loop.getUniqueExitBlock();
  BasicBlock* onward = exit->splitBasicBlock(exit->getFirstNonPHIIt());
  SmallSetVector<BasicBlock*, 8> blocks(from_range, loop.blocks());
  blocks.insert(exit);
  const auto is_outside = [&](const Value* value) {
    const auto* instruction = dyn_cast<Instruction>(value);
    return isa<Argument, GlobalVariable, ConstantExpr>(value) ||
           (instruction != nullptr && !is_contained(blocks, instruction->getParent()));
  };

  SmallSetVector<Value*, 8> inputs;
  for (BasicBlock* block : blocks)
    for (Instruction& instruction : *block)
      inputs.insert_range(make_filter_range(instruction.operand_values(), is_outside));
  const Values outputs(make_pointer_range(exit->phis()));
  const auto types = [](ArrayRef<Value*> values) {
    return map_to_vector(values, [](Value* value) { return value->getType(); });
  };
  auto* results = StructType::get(exit->getContext(), types(outputs));
  Function* function =
      Function::Create(FunctionType::get(results, types(inputs.getArrayRef()), false),
                       Function::InternalLinkage, "lane_loop", exit->getModule());

  IRBuilder<> builder(BasicBlock::Create(exit->getContext(), "entry", function));
  builder.CreateBr(loop.getHeader());
  loop.getHeader()->replacePhiUsesWith(preheader, builder.GetInsertBlock());
  for (BasicBlock* block : blocks)
    function->splice(function->end(), preheader->getParent(), block->getIterator());
  const auto is_moved = [&](const Use& use) {
    const auto* user = dyn_cast<Instruction>(use.getUser());
    return user != nullptr && user->getFunction() == function;
  };
  for (auto [input, argument] : zip_equal(inputs, function->args()))
    input->replaceUsesWithIf(&argument, is_moved);

  preheader->getTerminator()->setSuccessor(0, onward);
  builder.SetInsertPoint(preheader->getTerminator());
  Value* call = builder.CreateCall(function, inputs.getArrayRef());
  for (const auto [index, output] : enumerate(outputs))
    output->replaceAllUsesWith(builder.CreateExtractValue(call, index));

  exit->getTerminator()->eraseFromParent();
  builder.SetInsertPoint(exit);
  Value* returned = PoisonValue::get(results);
  for (const auto [index, output] : enumerate(outputs))
    returned = builder.CreateInsertValue(returned, output, index);
  builder.CreateRet(returned);
}

} // namespace

bool mark_walking_loops(LaneAnalysis& analysis) {
  const auto chosen = Loops(analysis).innermost(&Loops::walks_rows);
  for (Loop* loop : chosen) {
    loop->setLoopID(nullptr);
    addStringMetadataToLoop(loop, "llvm.loop.unroll.count", tuning::walking_unroll_count);
  }
  return !chosen.empty();
}

bool outline_lane_loops(LaneAnalysis& analysis) {
  const auto chosen = Loops(analysis).innermost(&Loops::mostly_gathers);
  for (Loop* loop : chosen) outline(*loop);
  return !chosen.empty();
}

void inline_lane_loops(Function& function) {
  for (CallInst* call : find_all<CallInst>(function)) {
    Function* callee = call->getCalledFunction();
    if (callee->isDeclaration() || call->isNoInline()) continue;
    InlineFunctionInfo info;
    InlineFunction(*call, info);
    callee->eraseFromParent();
  }
}

void pace_leaping_loops(LaneAnalysis& analysis) {
  const Loops loops(analysis);
  for (const Loop* loop : loops.innermost(&Loops::leaps))
    add_pacing_barrier(*loop->getHeader(),
                       loops.count_leaps(*loop) > tuning::max_leaps_for_long_pace
                           ? tuning::short_pace
                           : tuning::long_pace);
}

} // namespace specfold::codegen::cpu
