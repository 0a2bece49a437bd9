#include "frontend/sycl/properties.hpp"

#include "support/arithmetic.hpp"
#include "support/fail.hpp"
#include "support/lines.hpp"

#include <charconv>
#include <cstring>
#include <unordered_set>

namespace specfold::frontend {
namespace {

// An array is its length in bits, as 64 bits, and then its bytes, written six bits at a time with
// the lowest first. Despite the alphabet, that is not the base64 of RFC 4648.
constexpr std::string_view digits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

std::string encode_array(const BitArray& array) {
  std::string text;
  unsigned pending = 0;
  unsigned count = 0;
  for (const auto part : {std::as_bytes(std::span<const std::uint64_t>(&array.bits, 1)),
                          std::span<const std::byte>(array.bytes)})
    for (const std::byte byte : part) {
      pending |= std::to_integer<unsigned>(byte) << count;
      for (count += 8; count >= 6; count -= 6, pending >>= 6) text += digits[pending % 64];
    }
  if (count != 0) text += digits[pending];
  return text;
}

BitArray decode_array(std::string_view text) {
  BitArray array;
  unsigned pending = 0;
  unsigned count = 0;
  for (const char digit : text) {
    const std::size_t value = digits.find(digit);
    if (value == std::string_view::npos)
      fail(errc::invalid, "byte {:#04x} is not a digit of an array",
           static_cast<unsigned char>(digit));
    pending |= static_cast<unsigned>(value) << count;
    count += 6;
    for (; count >= 8; count -= 8, pending >>= 8)
      array.bytes.push_back(static_cast<std::byte>(pending));
  }
  if (array.bytes.size() < sizeof array.bits) fail(errc::invalid, "the array has no length");
  std::memcpy(&array.bits, array.bytes.data(), sizeof array.bits);
  array.bytes.erase(array.bytes.begin(), array.bytes.begin() + sizeof array.bits);
  if (divide_rounding_up(array.bits, 8) != array.bytes.size())
    fail(errc::invalid, "the array should have {} bits but has {} bytes", array.bits,
         array.bytes.size());
  return array;
}

decltype(Property::value) parse_property_value(std::string_view text) {
  if (text.starts_with("2|")) return decode_array(text.substr(2));
  if (!text.starts_with("1|")) fail(errc::invalid, "expected '1|' or '2|' after '='");
  std::uint32_t number = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + 2, end, number);
  if (error != std::errc{} || stop != end) fail(errc::invalid, "expected a 32-bit number");
  return number;
}

} // namespace

std::span<const Property> Properties::find(std::string_view set) const {
  const auto found = std::ranges::find(sets, set, &PropertySet::name);
  return found == sets.end() ? std::span<const Property>() : found->properties;
}

void Properties::add(std::string_view set, std::string key, decltype(Property::value) value) {
  auto found = std::ranges::find(sets, set, &PropertySet::name);
  if (found == sets.end()) found = sets.insert(found, {std::string(set), {}});
  found->properties.push_back({std::move(key), std::move(value)});
}

Properties parse_properties(std::string_view text, std::string file) {
  Properties properties{std::move(file), {}};
  std::unordered_set<std::string_view> names;
  std::unordered_set<std::string_view> keys;
  for (const auto [number, line] : split_lines(text)) {
    try {
      if (line.starts_with('[')) {
        if (!line.ends_with(']')) fail(errc::invalid, "expected ']' after the name of a set");
        if (!names.insert(line).second) fail(errc::invalid, "the set {} is repeated", line);
        properties.sets.push_back({std::string(line.substr(1, line.size() - 2)), {}});
        keys = decltype(keys)();
        continue;
      }
      if (properties.sets.empty()) fail(errc::invalid, "expected '[' and the name of a set");
      const std::string_view key = line.substr(0, line.find('='));
      if (key.empty() || key == line) fail(errc::invalid, "expected 'key=type|value'");
      if (!keys.insert(key).second) fail(errc::invalid, "the key '{}' is repeated", key);
      properties.sets.back().properties.push_back(
          {std::string(key), parse_property_value(line.substr(key.size() + 1)), number});
    } catch (const Error& error) {
      fail(errc::invalid, "{}:{}: {}", properties.file, number, error.what());
    }
  }
  return properties;
}

std::string to_text(const Properties& properties) {
  std::string text;
  for (const PropertySet& set : properties.sets) {
    text += fmt::format("[{}]\n", set.name);
    for (const auto& [key, value, line] : set.properties) {
      if (key.empty() || key.starts_with('[') || key.find_first_of("=\n") != std::string::npos)
        fail(errc::invalid, "a property file cannot hold the name '{}'", key);
      if (const auto* number = std::get_if<std::uint32_t>(&value))
        text += fmt::format("{}=1|{}\n", key, *number);
      else
        text += fmt::format("{}=2|{}\n", key, encode_array(std::get<BitArray>(value)));
    }
  }
  return text;
}

} // namespace specfold::frontend
