#include "codegen/cpu/group/sweep.hpp"

#include "codegen/cpu/abi.hpp"
#include "codegen/cpu/control_flow.hpp"
#include "codegen/cpu/indices.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

Sweep::Sweep(const Kernel& kernel, const VectorShape& shape, IRBuilderBase& builder,
             bool joins_groups)
    : kernel_(kernel), shape_(shape), builder_(builder), joins_groups_(joins_groups) {
  if (joins_groups) std::swap(order_[0], order_[shape.dimension]);
  const auto& size = kernel.facts().group_size;
  joins_groups_ &= size[order_[1]] * size[order_[2]] > 1;
  for (unsigned dimension = 0; dimension < 3; ++dimension) {
    vector_ids_[dimension] = new_variable(builder, builder.getInt32Ty(), "vector");
    group_ids_[dimension] = new_variable(builder, builder.getInt64Ty(), "group");
  }
}

Value* Sweep::read_row(std::size_t offset, unsigned index) const {
  return builder_.CreateLoad(builder_.getInt64Ty(),
                             builder_.CreateConstInBoundsGEP1_64(
                                 builder_.getInt8Ty(), kernel_.argument(Kernel::Extra::row),
                                 offset + (index * sizeof(std::uint64_t))));
}

void Sweep::for_each_span(function_ref<void()> body) {
  for (const unsigned dimension : {order_[1], order_[2]})
    builder_.CreateStore(read_row(offsetof(GroupRow, first), dimension), group_ids_[dimension]);
  Value* first = read_row(offsetof(GroupRow, first), order_[0]);
  Value* length = read_row(offsetof(GroupRow, length));
  Value* one = builder_.getInt64(1);
  span_length_ = joins_groups_ ? length : one;
  repeat(builder_, joins_groups_ ? one : length, [&](Value* span) {
    span_start_ = builder_.CreateAdd(first, span);
    builder_.CreateStore(span_start_, group_ids_[order_[0]]);
    body();
  });
}

void Sweep::for_each_vector(function_ref<void()> body) {
  const auto along = [&](unsigned dimension, function_ref<void()> inner) {
    repeat(builder_, shape_.count(kernel_, builder_, dimension), [&](Value* index) {
      builder_.CreateStore(index, vector_ids_[dimension]);
      inner();
    });
  };
  const auto row = [&] {
    repeat(builder_, span_length_, [&](Value* group) {
      builder_.CreateStore(builder_.CreateAdd(span_start_, group), group_ids_[order_[0]]);
      along(order_[0], body);
    });
  };
  along(order_[2], [&] { along(order_[1], row); });
}

void Sweep::replace_indices() const {
  for (const auto& [kind, counters] :
       {std::pair(Index::vector, vector_ids_), std::pair(Index::group, group_ids_)})
    cpu::replace_indices(*kernel_.function, kind, [&](IRBuilderBase& at, unsigned dimension) {
      return at.CreateLoad(counters[dimension]->getAllocatedType(), counters[dimension]);
    });
}

} // namespace specfold::codegen::cpu
