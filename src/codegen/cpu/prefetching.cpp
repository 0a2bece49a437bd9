#include "codegen/cpu/prefetching.hpp"

#include "codegen/cpu/group/pacing.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/streaming.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

bool is_cached_buffer_access(const Instruction& access) {
  if (!is_plain_access(access)) return false;
  const unsigned space = getLoadStoreAddressSpace(&access);
  return (space == spirv_to_llvm::global_space || space == spirv_to_llvm::constant_space) &&
         !should_stream(access);
}

/// What follows a row that a table picks is unlikely to be the next one picked.
bool comes_from_table(const Value* value, unsigned depth = 0) {
  if (const auto* load = dyn_cast<LoadInst>(value)) {
    std::int64_t offset = 0;
    return !isa<Argument>(
        GetPointerBaseWithConstantOffset(load->getPointerOperand(), offset, load->getDataLayout()));
  }
  return depth < tuning::max_address_depth &&
         isa<BinaryOperator, CastInst, GetElementPtrInst>(value) &&
         any_of(
             cast<User>(value)->operand_values(),
             [&](const Value* operand) { return comes_from_table(operand, depth + 1); });
}

/// How many rounds ahead a loop that leaps should prefetch. With no barrier between its rounds it
/// is zero, since the processor then follows better by itself.
unsigned rounds_ahead(const Loop& loop) {
  for (const BasicBlock* block : loop.blocks())
    for (const Instruction& each : *block)
      if (is_barrier(&each)) return std::max(rounds_per_pace(each), tuning::rounds_ahead);
  return 0;
}

Value* counter_in_later_round(IRBuilderBase& builder, PHINode& counter, const Loop& loop) {
  using namespace PatternMatch;
  Value* step = nullptr;
  if (counter.getParent() != loop.getHeader() ||
      !match(counter.getIncomingValueForBlock(loop.getLoopLatch()),
             m_c_Add(m_Specific(&counter), m_Value(step))) ||
      !loop.isLoopInvariant(step))
    return nullptr;
  Value* rounds = builder.CreateZExtOrTrunc(builder.getInt32(rounds_ahead(loop)), step->getType());
  return builder.CreateAdd(&counter, builder.CreateMul(step, rounds));
}

/// Null unless `value` is a formula of the loop's counters that cannot trap.
Value* in_later_round(IRBuilderBase& builder, Value* value, const Loop& loop, unsigned depth = 0) {
  if (loop.isLoopInvariant(value)) return value;
  if (auto* phi = dyn_cast<PHINode>(value)) return counter_in_later_round(builder, *phi, loop);
  auto* instruction = cast<Instruction>(value);
  if (depth == tuning::max_address_depth || instruction->isIntDivRem() ||
      !isa<BinaryOperator, CastInst, GetElementPtrInst>(instruction))
    return nullptr;

  SmallVector<Value*> operands;
  for (Value* operand : instruction->operands()) {
    operands.push_back(in_later_round(builder, operand, loop, depth + 1));
    if (operands.back() == nullptr) return nullptr;
  }
  // The flags stay, since they show the stride. At worst they make poison, which a prefetch takes.
  Instruction* copy = instruction->clone();
  for (auto [use, operand] : zip_equal(copy->operands(), operands)) use = operand;
  return builder.Insert(copy);
}

class Prefetcher {
public:
  Prefetcher(Kernel& kernel, LaneAnalysis& analysis)
      : kernel_(kernel), layout_(kernel.function->getDataLayout()), analysis_(analysis),
        tree_(analysis.tree) {}

  void run() {
    for (BasicBlock* block : tree_.order()) {
      SmallVector<std::pair<Value*, APInt>> covered;
      for (Instruction& access : *block) {
        if (count_ == tuning::max_prefetches || !is_cached_buffer_access(access)) continue;
        APInt offset(64, 0);
        Value* base = getLoadStorePointerOperand(&access)->stripAndAccumulateConstantOffsets(
            layout_, offset, /*AllowNonInbounds=*/true);
        const auto shares_line = [&](const auto& other) {
          return other.first == base && (other.second - offset).abs().ult(cache_line_bytes);
        };
        if (none_of(covered, shares_line) && prefetch(access)) covered.emplace_back(base, offset);
      }
    }
  }

private:
  bool prefetch(Instruction& access) {
    IRBuilder<> builder(&access);
    Value* address = later_address(builder, access);
    if (address == nullptr) return false;
    Value* for_reading = builder.getInt32(0);
    Value* into_every_cache = builder.getInt32(3);
    Value* of_data = builder.getInt32(1);
    builder.CreateIntrinsic(Intrinsic::prefetch, {address->getType()},
                            {address, for_reading, into_every_cache, of_data});
    ++count_;
    return true;
  }

  Value* later_address(IRBuilderBase& builder, Instruction& access) {
    Value* pointer = getLoadStorePointerOperand(&access);
    const std::int64_t step = step_between_lanes(pointer);
    if (step == 0 || step > cache_line_bytes || step < -cache_line_bytes ||
        comes_from_table(pointer))
      return nullptr;

    if (const Loop* loop = tree_.loops().getLoopFor(access.getParent())) {
      const auto steps_by = [&](std::uint64_t elements) {
        const auto size = layout_.getTypeStoreSize(getLoadStoreType(&access));
        return analysis_.evolution().may_leap(pointer, *loop->getHeader(), size, elements);
      };
      if (steps_by(tuning::far_step_elements))
        return rounds_ahead(*loop) != 0 ? in_later_round(builder, pointer, *loop) : nullptr;
      if (!steps_by(tuning::min_step_elements)) return nullptr;
    }
    // Within the caches, the store buffer hides the wait.
    if (isa<StoreInst>(access) && !kernel_.facts().outgrows_caches) return nullptr;
    return builder.CreatePtrAdd(
        pointer, builder.getInt64(step < 0 ? -tuning::bytes_ahead : tuning::bytes_ahead));
  }

  /// Zero when unknown.
  std::int64_t step_between_lanes(const Value* pointer) {
    if (const auto stride = analysis_.strides.of(pointer)) return stride->step;
    if (!strides_in_runs_)
      strides_in_runs_.emplace(tree_, analysis_.divergence, tuning::shortest_prefetched_run);
    return strides_in_runs_->of(pointer).value_or(Stride()).step;
  }

  Kernel& kernel_;
  const DataLayout& layout_;
  LaneAnalysis& analysis_;
  const BlockTree& tree_;
  std::optional<Strides> strides_in_runs_;
  unsigned count_ = 0;
};

} // namespace

void prefetch_streams(Kernel& kernel, LaneAnalysis& analysis) {
  Prefetcher(kernel, analysis).run();
}

} // namespace specfold::codegen::cpu
