#pragma once

#include <cstdint>

namespace specfold {

constexpr std::uint64_t divide_rounding_up(std::uint64_t value, std::uint64_t divisor) {
  return (value / divisor) + (value % divisor != 0 ? 1 : 0);
}

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t multiple) {
  return divide_rounding_up(value, multiple) * multiple;
}

} // namespace specfold
