// Buffers and two-dimensional accessors. The filter is a composite specialization constant.

#include "harness.hpp"

constexpr int height = 1080, width = 1920, max_radius = 3;

struct Filter {
  int radius;
  float weights[2 * max_radius + 1][2 * max_radius + 1];
};

constexpr sycl::specialization_id<Filter> filter_id{Filter{}};

template <class Sum, class Read> Sum convolve(const Filter& filter, int y, int x, Read read) {
  Sum sum = 0;
  for (int j = 0; j <= 2 * filter.radius; ++j)
    for (int i = 0; i <= 2 * filter.radius; ++i) sum += filter.weights[j][i] * read(y + j, x + i);
  return sum;
}

int main() {
  Filter filter{2};
  const std::vector<float> weights = noise(sizeof filter.weights / sizeof(float), 2);
  std::copy(weights.begin(), weights.end(), filter.weights[0]);
  const sycl::range<2> padded(height + 2 * filter.radius, width + 2 * filter.radius);
  const std::vector<float> picture = noise(padded.size());

  Harness harness;
  sycl::buffer<float, 2> input(picture.data(), padded);
  sycl::buffer<float, 2> output(sycl::range<2>(height, width));
  const auto run = [&] {
    harness.queue.submit([&](sycl::handler& group) {
      const sycl::accessor in(input, group, sycl::read_only);
      const sycl::accessor out(output, group, sycl::write_only, sycl::no_init);
      group.set_specialization_constant<filter_id>(filter);
      group.parallel_for(output.get_range(), [=](sycl::item<2> at, sycl::kernel_handler kernel) {
        out[at] = convolve<float>(kernel.get_specialization_constant<filter_id>(), at[0], at[1],
                                  [&](int y, int x) { return in[y][x]; });
      });
    });
  };
  return harness.measure(run, [&] {
    const sycl::host_accessor out(output, sycl::read_only);
    const auto read = [&](int y, int x) { return picture[y * padded[1] + x]; };
    for (int y = height - 1; y >= 0; y -= 13)
      for (int x = 0; x < width; ++x)
        if (!is_close(out[y][x], convolve<double>(filter, y, x, read))) return false;
    return true;
  });
}
