// Keeps the small values, with group algorithms and an `atomic_ref`.

#include "harness.hpp"

using Counter = sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>;

int main() {
  constexpr std::size_t count = 1 << 22;
  constexpr float limit = 0.25f;
  const std::vector<float> values = noise(count);

  Harness harness;
  const float* in = harness.upload(values);
  float* out = sycl::malloc_device<float>(count, harness.queue);
  int* kept = sycl::malloc_device<int>(1, harness.queue);
  const auto run = [&] {
    harness.queue.fill(kept, 0, 1);
    harness.queue.parallel_for(sycl::nd_range<1>(count, 256), [=](sycl::nd_item<1> item) {
      const sycl::group<1> group = item.get_group();
      const float value = in[item.get_global_id(0)];
      const int keeps = value < limit;
      const int before = sycl::exclusive_scan_over_group(group, keeps, sycl::plus<>());
      const std::size_t last = item.get_local_range(0) - 1;
      const int start = item.get_local_id(0) == last ? Counter(*kept).fetch_add(before + keeps) : 0;
      const int place = sycl::group_broadcast(group, start, last) + before;
      if (keeps) out[place] = value;
    });
  };
  // The groups' order is open, so the values are compared by a sum of their bits.
  const auto digest = [](const std::vector<float>& all, float below) {
    std::uint64_t sum = 0;
    for (const float value : all) sum += value < below ? sycl::bit_cast<std::uint32_t>(value) : 0;
    return sum;
  };
  return harness.measure(run, [&] {
    return digest(harness.download(out, harness.download(kept, 1)[0]), 2) == digest(values, limit);
  });
}
