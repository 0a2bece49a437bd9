// A long loop of arithmetic, over a struct argument that holds pointers.

#include "harness.hpp"

struct Bodies {
  const float *x, *y, *z, *mass;
  int count;

  sycl::float3 pull_on(int i) const {
    sycl::float3 pull(0);
    for (int j = 0; j < count; ++j) {
      const float dx = x[j] - x[i], dy = y[j] - y[i], dz = z[j] - z[i];
      const float inverse = sycl::rsqrt(dx * dx + dy * dy + dz * dz + 0.01f);
      pull += sycl::float3(dx, dy, dz) * (mass[j] * inverse * inverse * inverse);
    }
    return pull;
  }
};

int main() {
  constexpr int count = 4096;
  const auto x = noise(count, 1), y = noise(count, 2), z = noise(count, 3), mass = noise(count, 4);

  Harness harness;
  const Bodies bodies{harness.upload(x), harness.upload(y), harness.upload(z), harness.upload(mass),
                      count};
  float* strength = sycl::malloc_device<float>(count, harness.queue);
  const auto run = [&] {
    harness.queue.parallel_for(
        count, [=](sycl::id<1> i) { strength[i] = sycl::length(bodies.pull_on(i)); });
  };
  return harness.measure(run, [&] {
    const Bodies on_host{x.data(), y.data(), z.data(), mass.data(), count};
    const std::vector<float> result = harness.download(strength, count);
    for (int i = 0; i < count; i += 65)
      if (!is_close(result[i], sycl::length(on_host.pull_on(i)))) return false;
    return true;
  });
}
