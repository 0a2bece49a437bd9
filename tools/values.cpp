#include "values.hpp"

#include "commands.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace specfold::tools {
namespace {

std::string_view trimmed(std::string_view text, std::string_view characters) {
  text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
  return text.substr(0, text.find_last_not_of(characters) + 1);
}

std::vector<std::string_view> split_at(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (std::size_t end = 0; end != text.npos; text.remove_prefix(end + 1)) {
    end = text.find_first_of(separators);
    parts.push_back(trimmed(text.substr(0, end), " \t\r\n"));
  }
  return parts;
}

template <class Number, class... Base>
std::optional<Number> parse_whole(std::string_view text, Base... base) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<Value> parse_scalar(std::string_view text) {
  if (text == "true" || text == "True") return true;
  if (text == "false" || text == "False") return false;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (text.starts_with("0x") || text.starts_with("0X"))
    if (const auto number = parse_whole<std::uint64_t>(text.substr(2), 16)) return *number;
  if (const auto number = parse_whole<std::int64_t>(text)) return *number;
  if (const auto number = parse_whole<std::uint64_t>(text)) return *number;
  if (const auto number = parse_whole<double>(text)) return *number;
  return std::nullopt;
}

template <class Stored> Stored stored_at(const Bytes& bytes, const Leaf& leaf) {
  Stored value;
  std::memcpy(&value, &bytes[leaf.offset], sizeof value);
  return value;
}

} // namespace

Value parse_value(std::string_view text) {
  Value::List leaves;
  // Brackets may show the nesting, but only the order of the scalars matters.
  for (const std::string_view part : split_at(text, ",")) {
    const std::optional<Value> leaf = parse_scalar(trimmed(part, " {}[]()"));
    if (!leaf)
      throw UsageError(fmt::format(
          "'{}' is not a number, true, false, or a list of them separated by commas", text));
    leaves.push_back(*leaf);
  }
  return leaves.size() == 1 ? leaves.front() : Value(std::move(leaves));
}

std::vector<std::size_t> parse_extents(std::string_view text, std::string_view what) {
  std::vector<std::size_t> extents;
  // "0x100" would be taken for 0 by 100.
  const bool looks_hexadecimal = text.starts_with("0x");
  for (const std::string_view part : split_at(text, ",x")) {
    const auto extent = parse_whole<std::size_t>(part);
    if (!extent || looks_hexadecimal)
      throw UsageError(
          fmt::format("{} takes decimal whole numbers, as in 640,480, not '{}'", what, text));
    extents.push_back(*extent);
  }
  return extents;
}

Range parse_range(std::string_view text, std::string_view option) {
  if (text.empty()) return {};
  const std::vector<std::size_t> extents = parse_extents(text, option);
  if (extents.size() > 3) throw UsageError(fmt::format("{} takes at most three numbers", option));
  // "1,024" and "1,000,000" are more likely to be one number than several.
  if (std::ranges::any_of(split_at(text, ","),
                          [](auto part) { return part.size() == 3 && part[0] == '0'; }))
    throw UsageError(
        fmt::format("in {} {}, commas separate dimensions, not thousands", option, text));
  return Range(extents);
}

Value read_leaf(const Bytes& bytes, const Leaf& leaf) {
  switch (leaf.type) {
  case ScalarType::boolean: return stored_at<std::uint8_t>(bytes, leaf) != 0;
  case ScalarType::i8: return stored_at<std::int8_t>(bytes, leaf);
  case ScalarType::i16: return stored_at<std::int16_t>(bytes, leaf);
  case ScalarType::i32: return stored_at<std::int32_t>(bytes, leaf);
  case ScalarType::f16: return static_cast<double>(stored_at<_Float16>(bytes, leaf));
  case ScalarType::f32: return stored_at<float>(bytes, leaf);
  case ScalarType::f64: return stored_at<double>(bytes, leaf);
  default: return stored_at<std::int64_t>(bytes, leaf);
  }
}

} // namespace specfold::tools
