#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/indices.hpp"
#include "codegen/cpu/instructions.hpp"
#include "codegen/cpu/prepare/prepare.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;
using spirv_to_llvm::Builtin;

namespace {

Value* vector_index(const Kernel& kernel, const VectorShape& shape, IRBuilderBase& builder,
                    unsigned dimension) {
  const auto* count = dyn_cast<ConstantInt>(shape.count(kernel, builder, dimension));
  return read_index(builder, {Index::vector, dimension},
                    count != nullptr ? count->getZExtValue() : max_group_size);
}

/// The work-item's place in its run; see `VectorShape::run_length`.
Value* place_in_run(const Kernel& kernel, const VectorShape& shape, IRBuilderBase& builder) {
  Value* start = builder.CreateMul(vector_index(kernel, shape, builder, shape.dimension),
                                   builder.getInt32(shape.width), "", true, true);
  return builder.CreateAdd(start, read_index(builder, {Index::lane}, shape.width), "", true, true);
}

std::array<Value*, 3> local_ids(const Kernel& kernel, const VectorShape& shape,
                                IRBuilderBase& builder) {
  std::array<Value*, 3> ids{};
  Value* place = place_in_run(kernel, shape, builder);
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    if (shape.is_linear) {
      Value* size = kernel.group_size(builder, dimension);
      ids[dimension] = builder.CreateURem(place, size);
      place = builder.CreateUDiv(place, size);
    } else {
      ids[dimension] =
          dimension == shape.dimension ? place : vector_index(kernel, shape, builder, dimension);
    }
  }
  return ids;
}

} // namespace

void assign_lanes(Kernel& kernel, const VectorShape& shape) {
  IRBuilder<> builder(kernel.function->getContext());
  builder.SetInsertPointPastAllocas(kernel.function);
  const auto* length = dyn_cast<ConstantInt>(shape.run_length(kernel, builder));
  const auto ids = local_ids(kernel, shape, builder);
  replace_indices(*kernel.function, Index::work_item,
                  [&](IRBuilderBase& /*at*/, unsigned dimension) { return ids[dimension]; });

  if (shape.width == 1 || (length != nullptr && length->getZExtValue() % shape.width == 0)) return;
  return_unless(*kernel.function, [&](IRBuilder<>& guard) {
    return guard.CreateICmpULT(place_in_run(kernel, shape, guard), shape.run_length(kernel, guard));
  });
}

void lower_lone_sub_groups(Kernel& kernel) {
  for (CallInst* call : find_all<CallInst>(*kernel.function)) {
    switch (spirv_to_llvm::builtin_of(call).value_or(Builtin::math)) {
    case Builtin::sub_group_barrier: replace(*call, nullptr); break;
    case Builtin::sub_group_ballot:
      replace(*call, IRBuilder<>(call).CreateZExt(call->getArgOperand(0), call->getType()));
      break;
    case Builtin::sub_group_shuffle:
    case Builtin::sub_group_reduce:
    case Builtin::sub_group_inclusive_scan: replace(*call, call->getArgOperand(0)); break;
    case Builtin::sub_group_exclusive_scan: {
      const auto reduction = cast<ConstantInt>(call->getArgOperand(1))->getZExtValue();
      replace(*call, spirv_to_llvm::identity_of(static_cast<spirv_to_llvm::Reduction>(reduction),
                                                call->getType()));
      break;
    }
    default: break;
    }
  }
}

} // namespace specfold::codegen::cpu
