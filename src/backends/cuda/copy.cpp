#include "backends/cuda/copy.hpp"

#include <algorithm>

namespace specfold::backend::cuda {

void enqueue_copy(Context& context, const Copy& copy, CUstream stream) {
  constexpr std::size_t max_pitch = INT32_MAX;
  const Box& box = copy.box;
  const bool by_slices = box.height > 1 && std::max(box.to.row, box.from.row) <= max_pitch;
  for (std::size_t row = 0; row < copy.rows(); row += by_slices ? box.height : 1) {
    const Rectangle slice{{.address = copy.row_from(row), .pitch = box.from.row},
                          {.address = copy.row_to(row), .pitch = box.to.row},
                          box.width,
                          box.height};
    context.check(
        by_slices ? driver.cuMemcpy2DAsync(&slice, stream)
                  : driver.cuMemcpyAsync(copy.row_to(row), copy.row_from(row), box.width, stream),
        "copy memory");
  }
}

} // namespace specfold::backend::cuda
