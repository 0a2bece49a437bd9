#pragma once

#include "specfold/export.h"
#include "specfold/image_format.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace specfold {

using Bytes = std::vector<std::byte>;

/// Integers in a SPIR-V kernel have no sign: `i32` is both `int` and `unsigned`.
enum class ScalarType : std::uint8_t { boolean, i8, i16, i32, i64, f16, f32, f64, pointer };

SPECFOLD_API std::string_view to_string(ScalarType type) noexcept;
SPECFOLD_API std::size_t size_of(ScalarType type) noexcept;

/// One scalar inside a value.
struct Leaf {
  ScalarType type = ScalarType::i32;
  std::uint32_t offset = 0;

  bool operator==(const Leaf&) const = default;
};

/// How a value lies in memory. Bytes that no leaf covers are padding.
struct Layout {
  std::string spelling; ///< As in "f32", "f32x4" or "{i32, [3 x f32]}".
  std::uint32_t size = 0;
  std::uint32_t alignment = 1;
  std::vector<Leaf> leaves; ///< Depth first, in ascending order of offset.

  bool operator==(const Layout&) const = default;
};

enum class ParameterKind : std::uint8_t {
  scalar,
  vector,
  structure, ///< A struct or array by value.
  global_pointer,
  constant_pointer,
  local_pointer,
  unsupported, ///< A pipe or a queue, for one; the kernel cannot be built.
  image,
  sampler,
};

SPECFOLD_API std::string_view to_string(ParameterKind kind) noexcept;

/// Where a pointer parameter points. `none` is what OpenCL calls private.
enum class AddressQualifier : std::uint8_t { none, global, constant, local };
/// Of an image or a pipe.
enum class AccessQualifier : std::uint8_t { none, read_only, write_only, read_write };

SPECFOLD_API std::string_view to_string(AddressQualifier qualifier) noexcept;
SPECFOLD_API std::string_view to_string(AccessQualifier qualifier) noexcept;

/// As a parameter was declared. Only a pointer is const, restrict or volatile.
struct Qualifiers {
  AddressQualifier address = AddressQualifier::none;
  AccessQualifier access = AccessQualifier::none;
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;

  bool operator==(const Qualifiers&) const = default;
};

struct Parameter {
  std::string name; ///< Empty when the module gives none.
  ParameterKind kind = ParameterKind::scalar;
  Layout layout; ///< Of the value passed; a pointer is spelled as in "global f32*".
  /// What a pointer points to, when that is a scalar or a vector of it.
  std::optional<ScalarType> element;
  /// False only where the kernel provably never writes through this pointer or to this image.
  bool written = false;
  std::string type_name{}; ///< As in the source: "uint*". Empty when the module does not tell.
  Qualifiers qualifiers{};
  std::optional<ImageType> image_type{};
};

struct KernelInfo {
  std::string name;     ///< As its author wrote it: "Nested".
  std::string raw_name; ///< As in the module: "_ZTS6Nested".
  std::vector<Parameter> parameters;
  std::optional<std::array<std::uint32_t, 3>> required_group_size;
  std::optional<std::uint32_t> required_sub_group_size;
};

/// A specialization constant: a scalar, or a composite that is set whole.
struct ConstantInfo {
  std::string name;     ///< As its author wrote it; empty when the module gives none.
  std::string raw_name; ///< As in the module or its property file.
  Layout layout;
  std::vector<std::uint32_t> ids;   ///< The SpecId of each leaf.
  Bytes default_value;              ///< `layout.size` bytes, with zeros for padding.
  std::vector<std::string> kernels; ///< The raw names of the kernels that read it.
};

} // namespace specfold
