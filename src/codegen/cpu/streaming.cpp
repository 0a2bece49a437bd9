#include "codegen/cpu/streaming.hpp"

#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/tuning.hpp"

#include <llvm/IR/IRBuilder.h>

namespace specfold::codegen::cpu {

using namespace llvm;

namespace {

constexpr StringLiteral streaming_mark = "specfold.stream";

} // namespace

void choose_streaming(Kernel& kernel, const VectorShape& shape) {
  if (!kernel.facts().outgrows_caches || kernel.request.traits.synchronizes || shape.is_linear ||
      kernel.facts().group_size[shape.dimension] < tuning::min_streamed_row)
    return;
  SmallPtrSet<const Value*, 8> read;
  for (const Instruction& instruction : instructions(*kernel.function))
    for (const Value* operand : instruction.operands())
      if (instruction.mayReadFromMemory() && operand->getType()->isPointerTy())
        read.insert_range(objects_of(operand));

  for (StoreInst* store : find_all<StoreInst>(*kernel.function)) {
    const auto* buffer = dyn_cast<Argument>(getUnderlyingObject(store->getPointerOperand()));
    if (buffer != nullptr && buffer->hasNoAliasAttr() && !read.contains(buffer))
      store->setMetadata(streaming_mark, MDNode::get(store->getContext(), {}));
  }
}

bool should_stream(const Instruction& store) { return store.hasMetadata(streaming_mark); }

void make_non_temporal(StoreInst& store) {
  Constant* one = ConstantInt::get(Type::getInt32Ty(store.getContext()), 1);
  store.setMetadata(LLVMContext::MD_nontemporal,
                    MDNode::get(store.getContext(), ConstantAsMetadata::get(one)));
}

} // namespace specfold::codegen::cpu
