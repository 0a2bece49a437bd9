#pragma once

#include "specfold/reflection.hpp"

#include <span>
#include <variant>

namespace specfold::frontend {

constexpr std::string_view requirements_set = "SYCL/device requirements";
constexpr std::string_view miscellany_set = "SYCL/misc properties";
/// In `miscellany_set`: the image is a copy of another, with the defaults built in.
constexpr std::string_view defaults_key = "specConstsReplacedWithDefault";

/// An array of bits. The bits that fill the last byte are zero.
struct BitArray {
  Bytes bytes;
  std::uint64_t bits = 0;

  template <class T> static BitArray of(std::span<T> items) {
    const auto raw = std::as_bytes(items);
    return {{raw.begin(), raw.end()}, raw.size() * 8};
  }
  bool operator==(const BitArray&) const = default;
};

struct Property {
  std::string key;
  std::variant<std::uint32_t, BitArray> value;
  std::size_t line = 0; ///< Where it was read.
};

struct PropertySet {
  std::string name;
  std::vector<Property> properties;
};

/// A `.prop` file. Order is kept, because the constants' offsets follow from it.
struct Properties {
  std::string file; ///< For messages.
  std::vector<PropertySet> sets;

  /// Empty when there is no such set.
  std::span<const Property> find(std::string_view set) const;
  void add(std::string_view set, std::string key, decltype(Property::value) value);
};

/// Throws `errc::invalid` with `file` and the line.
Properties parse_properties(std::string_view text, std::string file);
/// Throws `errc::invalid` for a key that the format cannot hold.
std::string to_text(const Properties& properties);

} // namespace specfold::frontend
