#pragma once

#include "specfold/range.hpp"
#include "specfold/value.hpp"

namespace specfold::tools {

/// A number, `true`, `false`, or a list of them separated by commas. Throws `UsageError`.
Value parse_value(std::string_view text);

/// Whole numbers separated by commas or by `x`. Throws `UsageError`, which mentions `what`.
std::vector<std::size_t> parse_extents(std::string_view text, std::string_view what);
/// Empty for empty text.
Range parse_range(std::string_view text, std::string_view option);

/// A bool, a signed integer or a float.
Value read_leaf(const Bytes& bytes, const Leaf& leaf);

} // namespace specfold::tools
