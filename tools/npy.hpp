#pragma once

#include "specfold/reflection.hpp"

#include <span>

namespace specfold::tools {

/// An array in NumPy's file format, little-endian and in C order.
struct NpyArray {
  std::string dtype; ///< As the header spells it: `'<f4'`, or a list of fields.
  std::vector<std::size_t> shape;
  Bytes data;

  /// Nothing for records.
  std::optional<ScalarType> element() const;
};

/// Takes versions 1 to 3 in either byte order. Throws `errc::invalid`.
NpyArray parse_npy(std::span<const std::byte> file);
Bytes serialize_npy(const NpyArray& array);

/// `dtype` is a name such as "float32". Throws `errc::invalid`.
NpyArray zeros(std::string_view dtype, std::vector<std::size_t> shape);

} // namespace specfold::tools
