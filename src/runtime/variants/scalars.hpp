#pragma once

#include "backends/commands.hpp"
#include "codegen/common/request.hpp"

#include <cstring>

namespace specfold::runtime {

/// Where a scalar lies in a launch's block of arguments.
struct ScalarSlot {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  std::uint64_t read(const backend::Launch& launch) const {
    const std::byte* first = launch.arguments.data() + offset;
    switch (size) {
    case 1: return read_as<std::uint8_t>(first);
    case 2: return read_as<std::uint16_t>(first);
    case 4: return read_as<std::uint32_t>(first);
    default: return read_as<std::uint64_t>(first);
    }
  }

private:
  template <class Bits> static Bits read_as(const std::byte* first) {
    Bits bits = 0;
    std::memcpy(&bits, first, sizeof bits);
    return bits;
  }
};

/// Follows the numbers that a kernel is launched with: its scalars and its range.
class ScalarWatch {
public:
  /// The parameters at `folded` are constants already.
  ScalarWatch(const KernelInfo& kernel, std::span<const std::size_t> folded);

  /// `used` is the kernel's running time so far.
  void observe(const backend::Launch& launch, std::chrono::nanoseconds used);

  /// `variant`, which admits the latest launch, knowing also what has been steady for long.
  codegen::Variant with_steady(const codegen::Variant& variant) const;
  /// Knows every number of the latest launch.
  codegen::Variant with_all() const;

  /// The same for launches that should take about as long as the latest.
  std::uint64_t likeness() const;

private:
  template <class Value> struct History {
    void observe(const Value& now, std::chrono::nanoseconds used);
    bool is_steady(std::chrono::nanoseconds used) const;

    Value value{};
    unsigned samples = 0; ///< In a row.
    std::chrono::nanoseconds since{};
  };

  struct Scalar {
    codegen::KnownScalar known() const { return {parameter, leaf, history.value}; }
    bool is_nan() const;

    std::uint32_t parameter;
    std::uint32_t leaf;
    ScalarType type;
    ScalarSlot slot;
    History<std::uint64_t> history{};
  };

  std::vector<Scalar> scalars_;
  History<backend::Extents> range_;
  std::chrono::nanoseconds used_{};
};

/// As in "folded n = 512, range = 64x64; vector width 32". Empty for the first code.
std::string describe(const codegen::Variant& variant, const KernelInfo& kernel);

} // namespace specfold::runtime
