#include "codegen/checks/checks.hpp"
#include "codegen/cpu/analysis/evolution.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/Transforms/Utils/LoopUtils.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

struct Body {
  std::uint64_t size = 0;
  std::uint64_t barriers = 0;
  bool indexes_array = false;
  bool is_branchy = false; ///< It has inner loops or conditions, whose copies gain little.
};

using Arrays = SmallPtrSet<const Value*, 8>;

/// The private arrays that would live in registers if every loop around them were unrolled.
Arrays find_promotable_arrays(Function& function, Evolution& evolution) {
  Arrays arrays;
  for (const AllocaInst* array : find_all<AllocaInst>(function))
    if (*array->getAllocationSize(function.getDataLayout()) <= tuning::max_register_array_bytes)
      arrays.insert(array);
  for (Instruction& access : instructions(function)) {
    Value* pointer = getLoadStorePointerOperand(&access);
    const Value* array = pointer != nullptr ? getUnderlyingObject(pointer) : nullptr;
    if (arrays.contains(array) && !evolution.is_counted_from(pointer, array)) arrays.erase(array);
  }
  return arrays;
}

bool indexes(Instruction& access, const Arrays& arrays, const Loop& loop, Evolution& evolution) {
  Value* pointer = getLoadStorePointerOperand(&access);
  return pointer != nullptr && arrays.contains(getUnderlyingObject(pointer)) &&
         evolution.changes(pointer, *loop.getHeader());
}

/// Whether each work-item along x walks a row of its own; the lanes' dimension is chosen later.
/// A loop within another does not count, since what is unrolled there may be hoisted.
bool walks_row(const Loop& loop, Evolution& evolution) {
  return loop.isOutermost() && loop.getNumBlocks() == 1 &&
         any_of(*loop.getHeader(),
                [&](Instruction& each) { return evolution.is_in_own_row(each, 0); });
}

void mark(Loop& loop, StringRef property) {
  LLVMContext& context = loop.getHeader()->getContext();
  loop.setLoopID(makePostTransformationMetadata(
      context, nullptr, {}, {MDNode::get(context, MDString::get(context, property))}));
}

/// Returns the loop as it will be once it has been unrolled, or not.
Body choose(Loop& loop, const Arrays& arrays, Evolution& evolution, const Knobs& knobs) {
  Body body;
  for (Loop* inner : loop) {
    const Body nested = choose(*inner, arrays, evolution, knobs);
    body.size += nested.size;
    body.is_branchy |= nested.is_branchy;
    body.barriers += nested.barriers;
  }
  for (BasicBlock* block : loop.blocks()) {
    const bool is_own = evolution.loops().getLoopFor(block) == &loop;
    body.is_branchy |= is_own && !loop.isLoopExiting(block) && succ_size(block) > 1 &&
                       !checks::ends_in_check(*block);
    for (Instruction& instruction : *block) {
      body.size += is_own ? weight(instruction) : 0;
      if (is_own && is_barrier(&instruction)) ++body.barriers;
      body.indexes_array = body.indexes_array || indexes(instruction, arrays, loop, evolution);
    }
  }

  const std::uint64_t trips = evolution.fixed_trips(*loop.getHeader());
  const bool is_asked = (hasUnrollTransformation(&loop) & TM_Enable) != 0;
  std::uint64_t limit =
      body.is_branchy ? tuning::max_unrolled_branchy_size : tuning::max_unrolled_size;
  if (walks_row(loop, evolution))
    limit = std::min(limit, tuning::max_unrolled_row_length * body.size);
  if (knobs.unrolling != 0) limit *= knobs.unrolling == 1 ? 0 : knobs.unrolling;
  if (body.indexes_array || is_asked) limit = tuning::max_unrolled_size_for_arrays;
  const bool unrolls = trips != 0 && trips * body.size <= limit &&
                       trips * body.barriers <= tuning::max_unrolled_barriers &&
                       (hasUnrollTransformation(&loop) & TM_Disable) == 0;

  mark(loop, unrolls ? "llvm.loop.unroll.full" : "llvm.loop.unroll.disable");
  body.size *= unrolls ? trips : 1;
  body.barriers *= unrolls ? trips : 1;
  body.is_branchy |= !unrolls;
  return body;
}

} // namespace

std::uint64_t weight(const Instruction& instruction) {
  // Maths, atomics, barriers and long divisions each become far more code than they look.
  if (spirv_to_llvm::builtin_of(&instruction) || instruction.isAtomic() ||
      is_long_division(instruction))
    return tuning::expanded_size;
  if (isa<PHINode, BranchInst, CastInst, GetElementPtrInst>(instruction)) return 0;
  return length_of(instruction.getType());
}

void choose_unrolling(Kernel& kernel) {
  Evolution evolution(*kernel.function);
  const Arrays arrays = find_promotable_arrays(*kernel.function, evolution);
  for (Loop* loop : evolution.loops())
    choose(*loop, arrays, evolution, kernel.request.variant.knobs);
}

} // namespace specfold::codegen::cpu
