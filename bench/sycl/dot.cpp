// `sycl::reduction`, whose kernels DPC++'s headers write.

#include "harness.hpp"

#include <numeric>

int main() {
  constexpr std::size_t count = 1 << 23;
  const std::vector<float> left = noise(count, 1), right = noise(count, 2);

  Harness harness;
  const float* a = harness.upload(left);
  const float* b = harness.upload(right);
  double* total = sycl::malloc_shared<double>(1, harness.queue);
  const auto run = [&] {
    const sycl::property_list afresh{sycl::property::reduction::initialize_to_identity()};
    harness.queue.parallel_for(sycl::range<1>(count),
                               sycl::reduction(total, sycl::plus<>(), afresh),
                               [=](sycl::id<1> i, auto& sum) { sum += a[i] * b[i]; });
  };
  return harness.measure(run, [&] {
    return is_close(*total, std::inner_product(left.begin(), left.end(), right.begin(), 0.0));
  });
}
