#pragma once

// What the programs of bench/sycl_programs.py share.

#include <sycl/sycl.hpp>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <vector>

/// From 0 up to 1, and the same in every run.
inline std::vector<float> noise(std::size_t count, std::uint32_t seed = 1) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 1664525 + 1013904223;
    value = static_cast<float>(seed >> 8) / (1 << 24);
  }
  return values;
}

inline bool is_close(double result, double expected) {
  return std::abs(result - expected) <= 1e-3 * (1 + std::abs(expected));
}

/// It is made once the host's inputs are ready, so the first result includes loading the driver.
class Harness {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start_ = Clock::now();

  static double seconds_since(Clock::time_point start) {
    return std::chrono::duration<double>(Clock::now() - start).count();
  }

public:
  sycl::queue queue{sycl::property::queue::in_order()};

  template <class T> T* upload(const std::vector<T>& values) {
    T* on_device = sycl::malloc_device<T>(values.size(), queue);
    queue.copy(values.data(), on_device, values.size()).wait();
    return on_device;
  }

  template <class T> std::vector<T> download(const T* on_device, std::size_t count) {
    std::vector<T> values(count);
    queue.copy(on_device, values.data(), count).wait();
    return values;
  }

  /// Prints the seconds to the first result and those of a later run. Gives the exit status.
  template <class Run, class Check> int measure(const Run& run, const Check& is_right) {
    const auto run_since = [&](Clock::time_point start) {
      run();
      queue.wait_and_throw();
      return seconds_since(start);
    };
    const double first = run_since(start_);
    if (!is_right()) return 1;
    std::vector<double> runs(31);
    for (double& seconds : runs) seconds = run_since(Clock::now());
    std::sort(runs.begin(), runs.end());
    std::printf("%g %g\n", first, runs[runs.size() / 2]);
    return is_right() ? 0 : 1;
  }
};
