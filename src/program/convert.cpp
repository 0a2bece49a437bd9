#include "program/convert.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace specfold {
namespace program {
namespace {

static_assert(std::endian::native == std::endian::little, "a scalar is the low bytes of its bits");

/// Rounds to the nearest, ties to even, whatever the caller's floating-point mode. Nothing when a
/// finite number overflows.
template <int exponent_bits, int fraction_bits> std::optional<std::uint64_t> narrow(double number) {
  constexpr std::uint64_t one = 1;
  constexpr std::uint64_t infinity = ((one << exponent_bits) - 1) << fraction_bits;
  const auto bits = std::bit_cast<std::uint64_t>(number);
  const std::uint64_t sign = (bits >> 63) << (exponent_bits + fraction_bits);
  const std::uint64_t fraction = bits & ((one << 52) - 1);
  if (std::isinf(number)) return sign | infinity;
  if (std::isnan(number))
    return sign | infinity | (one << (fraction_bits - 1)) | (fraction >> (52 - fraction_bits));

  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1024 + (1 << (exponent_bits - 1));
  const int dropped = 52 - fraction_bits + std::max(1 - exponent, 0);
  if (dropped > 53) return sign;
  const std::uint64_t significand = fraction | (one << 52);
  const std::uint64_t odd = (significand >> dropped) & 1;
  const std::uint64_t rounded = (significand + (one << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading one of a normal number adds the last step of the exponent, as does a carry.
  const std::uint64_t magnitude =
      (static_cast<std::uint64_t>(std::max(exponent - 1, 0)) << fraction_bits) + rounded;
  if (magnitude >= infinity) return std::nullopt;
  return sign | magnitude;
}

bool is_float(ScalarType type) {
  return type == ScalarType::f16 || type == ScalarType::f32 || type == ScalarType::f64;
}

std::uint64_t float_bits(double number, ScalarType type) {
  if (type == ScalarType::f64) return std::bit_cast<std::uint64_t>(number);
  const auto bits = type == ScalarType::f32 ? narrow<8, 23>(number) : narrow<5, 10>(number);
  if (!bits) fail(errc::invalid, "{} does not fit {}", number, to_string(type));
  return *bits;
}

template <class Integer> std::uint64_t integer_bits(Integer number, ScalarType type) {
  if (is_float(type)) return float_bits(static_cast<double>(number), type);
  const bool boolean = type == ScalarType::boolean;
  const std::uint64_t highest = boolean ? 1 : UINT64_MAX >> (64 - (8 * size_of(type)));
  const std::int64_t lowest = boolean ? 0 : -static_cast<std::int64_t>(highest / 2) - 1;
  if (std::cmp_less(number, lowest) || std::cmp_greater(number, highest))
    fail(errc::invalid, "{} does not fit {}", number, to_string(type));
  return static_cast<std::uint64_t>(number);
}

std::uint64_t leaf_bits(const Value& value, ScalarType type) {
  const Value::Held& held = value.held();
  if (const auto* bytes = std::get_if<Bytes>(&held)) {
    if (bytes->size() != size_of(type))
      fail(errc::invalid, "{} takes {} bytes, not {}", to_string(type), size_of(type),
           bytes->size());
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes->data(), bytes->size());
    return type == ScalarType::boolean ? bits != 0 : bits;
  }
  if (type == ScalarType::pointer) {
    if (const auto* memory = std::get_if<Memory>(&held))
      return reinterpret_cast<std::uintptr_t>(memory->data());
    if (const auto* pointer = std::get_if<Pointer>(&held))
      return reinterpret_cast<std::uintptr_t>(pointer->address);
  } else {
    if (const auto* number = std::get_if<std::int64_t>(&held)) return integer_bits(*number, type);
    if (const auto* number = std::get_if<std::uint64_t>(&held)) return integer_bits(*number, type);
    if (const auto* number = std::get_if<double>(&held); number && is_float(type))
      return float_bits(*number, type);
    if (const auto* truth = std::get_if<bool>(&held); truth && !is_float(type))
      return *truth ? 1 : 0;
  }
  fail(errc::invalid, "expected {}, got {}", to_string(type), describe(value));
}

void write_leaf(const Value& value, const Leaf& leaf, std::byte* to) {
  const std::uint64_t bits = leaf_bits(value, leaf.type);
  std::memcpy(to + leaf.offset, &bits, size_of(leaf.type));
}

void write_bytes(const Bytes& bytes, const Layout& layout, std::byte* to) {
  if (bytes.size() != layout.size)
    fail(errc::invalid, "{} takes {} bytes, not {}", layout.spelling, layout.size, bytes.size());
  // Padding too: a union has the layout of just one of its members.
  std::ranges::copy(bytes, to);
  for (const Leaf& leaf : layout.leaves)
    if (leaf.type == ScalarType::boolean && to[leaf.offset] != std::byte{0})
      to[leaf.offset] = std::byte{1};
}

void write_list(const Value& list, const Layout& layout, std::byte* to) {
  std::size_t count = 0;
  for_each_leaf(list, [&](const Value&) { ++count; });
  if (count != layout.leaves.size())
    fail(errc::invalid, "{} takes {} values, not {}", layout.spelling, layout.leaves.size(), count);
  std::size_t index = 0;
  try {
    for_each_leaf(list, [&](const Value& entry) {
      write_leaf(entry, layout.leaves[index], to);
      ++index;
    });
  } catch (const Error& error) {
    fail(error.code(), "entry {}: {}", index, error.what());
  }
}

} // namespace

std::string_view describe(const Value& value) {
  static constexpr std::array<std::string_view, std::variant_size_v<Value::Held>> names{
      "a bool", "an integer", "an integer", "a floating-point number",
      "bytes",  "memory",     "a pointer",  "local memory",
      "a list", "an image",   "a sampler"};
  return names[value.held().index()];
}

void write_value(const Value& value, const Layout& layout, std::byte* to) {
  if (const auto* bytes = std::get_if<Bytes>(&value.held())) {
    write_bytes(*bytes, layout, to);
  } else if (std::holds_alternative<Value::List>(value.held())) {
    write_list(value, layout, to);
  } else if (layout.leaves.size() == 1) {
    write_leaf(value, layout.leaves.front(), to);
  } else {
    fail(errc::invalid, "{} takes {} values or {} bytes, not {}", layout.spelling,
         layout.leaves.size(), layout.size, describe(value));
  }
}

} // namespace program

Bytes to_bytes(const Value& value, const Layout& layout) {
  Bytes whole(layout.size);
  program::write_value(value, layout, whole.data());
  Bytes bytes(layout.size);
  for (const Leaf& leaf : layout.leaves)
    std::memcpy(&bytes[leaf.offset], &whole[leaf.offset], size_of(leaf.type));
  return bytes;
}

} // namespace specfold
