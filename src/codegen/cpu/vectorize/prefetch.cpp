// A prefetch of any address is harmless, so neither the mask nor an inexact stride needs a test.

#include "codegen/cpu/prefetching.hpp"
#include "codegen/cpu/tuning.hpp"
#include "codegen/cpu/vectorize/addresses.hpp"
#include "codegen/cpu/vectorize/widen.hpp"

namespace specfold::codegen::cpu {

using namespace llvm;

Values widen_prefetch(Lanes& lanes, Instruction& prefetch) {
  IRBuilder<>& builder = lanes.builder;
  Value* pointer = prefetch.getOperand(0);
  const auto for_each_line = [&](std::int64_t step, function_ref<Value*(std::int64_t)> address_of) {
    const std::int64_t lanes_in_line =
        cache_line_bytes / std::clamp<std::int64_t>(std::abs(step), 1, cache_line_bytes);
    for (std::int64_t lane = 0; lane < lanes.width(); lane += lanes_in_line) {
      Value* address = address_of(lane);
      builder.Insert(prefetch.clone())->setOperand(0, address);
    }
  };

  if (const auto stride = lanes.strides.of(pointer)) {
    for_each_line(stride->step, [&](std::int64_t lane) {
      return builder.CreatePtrAdd(lanes.first(pointer), builder.getInt64(lane * stride->step));
    });
  } else if (const auto in_runs = lanes.stride_in_runs(pointer, tuning::shortest_prefetched_run)) {
    // The gaps between runs are taken to be as long as the runs.
    if (const auto indexed = as_indexed(lanes, pointer))
      for_each_line(2 * in_runs->step, [&](std::int64_t lane) {
        return indexed->at(builder, builder.CreateExtractElement(indexed->indices, lane));
      });
  }
  return {};
}

} // namespace specfold::codegen::cpu
