// An `nd_range`, with tiles in local accessors and barriers between them.

#include "harness.hpp"

constexpr std::size_t tile = 16;

int main() {
  const std::size_t side = 512;
  const std::vector<float> left = noise(side * side, 1), right = noise(side * side, 2);

  Harness harness;
  const float* a = harness.upload(left);
  const float* b = harness.upload(right);
  float* c = sycl::malloc_device<float>(side * side, harness.queue);
  const auto run = [&, n = side] {
    harness.queue.submit([&](sycl::handler& group) {
      const sycl::local_accessor<float, 2> rows({tile, tile}, group), columns({tile, tile}, group);
      group.parallel_for(sycl::nd_range<2>({n, n}, {tile, tile}), [=](sycl::nd_item<2> item) {
        const std::size_t y = item.get_global_id(0), x = item.get_global_id(1);
        const std::size_t j = item.get_local_id(0), i = item.get_local_id(1);
        float sum = 0;
        for (std::size_t start = 0; start < n; start += tile) {
          rows[j][i] = a[y * n + start + i];
          columns[j][i] = b[(start + j) * n + x];
          sycl::group_barrier(item.get_group());
          for (std::size_t k = 0; k < tile; ++k) sum += rows[j][k] * columns[k][i];
          sycl::group_barrier(item.get_group());
        }
        c[y * n + x] = sum;
      });
    });
  };
  return harness.measure(run, [&] {
    const std::vector<float> product = harness.download(c, side * side);
    for (std::size_t at = 0; at < side * side; at += 97) {
      double sum = 0;
      for (std::size_t k = 0; k < side; ++k)
        sum += left[at / side * side + k] * right[k * side + at % side];
      if (!is_close(product[at], sum)) return false;
    }
    return true;
  });
}
