#pragma once

#include "frontend/sycl/properties.hpp"

namespace specfold::frontend {

/// A run of bytes within a constant: a leaf, a whole emulated constant, or padding.
struct Descriptor {
  static constexpr std::uint32_t padding = 0xFFFFFFFF;

  std::uint32_t id = 0;
  std::uint32_t offset = 0;
  std::uint32_t size = 0;

  bool operator==(const Descriptor&) const = default;
};

/// A constant as a property file describes it.
struct DescribedConstant {
  std::string name;
  std::vector<Descriptor> descriptors;
  /// As far as the last descriptor reaches. These lie end to end in the buffer of an emulated
  /// image.
  Bytes default_value;
  std::size_t line = 0;
};

/// As far as the descriptors reach. Throws `errc::invalid` when they overlap or are out of order.
std::uint64_t described_size(std::span<const Descriptor> descriptors);

/// Throws `errc::invalid`, with file and line, for descriptors that overlap, are out of order or
/// reach past the defaults.
std::vector<DescribedConstant> read_constants(const Properties& properties);
void write_constants(std::span<const DescribedConstant> constants, Properties& properties);

} // namespace specfold::frontend
