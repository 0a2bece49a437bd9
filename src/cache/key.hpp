#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace specfold::cache {

/// A 128-bit hash.
struct Key {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const Key&) const = default;
};

Key hash(std::span<const std::byte> bytes);

/// Hashes a sequence of fields. Where one ends and the next begins is part of the hash.
class KeyBuilder {
public:
  KeyBuilder& bytes(std::span<const std::byte> field);
  KeyBuilder& text(std::string_view field) { return bytes(std::as_bytes(std::span(field))); }

  template <class T>
    requires std::has_unique_object_representations_v<T>
  KeyBuilder& value(const T& field) {
    return bytes(std::as_bytes(std::span(&field, 1)));
  }

  Key finish() const { return hash(std::as_bytes(std::span(fields_))); }

private:
  std::string fields_;
};

} // namespace specfold::cache
