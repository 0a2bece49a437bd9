// Maths functions over a range of prime size, which DPC++ rounds up and wraps in a loop.

#include "harness.hpp"

/// By Black and Scholes.
template <class T> T call_price(T spot, T strike, T years) {
  constexpr T rate = 0.02, volatility = 0.3;
  const auto normal = [](T x) { return T(0.5) + T(0.5) * sycl::erf(x * T(M_SQRT1_2)); };
  const T spread = volatility * sycl::sqrt(years);
  const T d = (sycl::log(spot / strike) + rate * years) / spread + spread / 2;
  return spot * normal(d) - strike * sycl::exp(-rate * years) * normal(d - spread);
}

int main() {
  constexpr std::size_t count = 2'000'003;
  const auto spots = noise(count, 1), strikes = noise(count, 2), terms = noise(count, 3);

  Harness harness;
  const float* spot = harness.upload(spots);
  const float* strike = harness.upload(strikes);
  const float* years = harness.upload(terms);
  float* price = sycl::malloc_device<float>(count, harness.queue);
  const auto run = [&] {
    harness.queue.parallel_for(count, [=](sycl::id<1> i) {
      price[i] = call_price(spot[i] + 1, strike[i] + 1, years[i] + 1);
    });
  };
  return harness.measure(run, [&] {
    const std::vector<float> prices = harness.download(price, count);
    for (std::size_t i = (count - 1) % 101; i < count; i += 101)
      if (!is_close(prices[i], call_price<double>(spots[i] + 1, strikes[i] + 1, terms[i] + 1)))
        return false;
    return true;
  });
}
