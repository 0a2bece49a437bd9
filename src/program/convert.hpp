#pragma once

#include "specfold/value.hpp"

#include <string>

namespace specfold::program {

/// Writes `value` as a `layout` over `layout.size` zeros. Throws `errc::invalid` with the cause,
/// to which the caller adds what the value was for.
void write_value(const Value& value, const Layout& layout, std::byte* to);

/// As in "a floating-point number".
std::string_view describe(const Value& value);

/// Calls `visit` with `value`, or with each entry of a list and of the lists inside it.
template <class Visit> void for_each_leaf(const Value& value, const Visit& visit) {
  if (const auto* list = std::get_if<Value::List>(&value.held())) {
    for (const Value& entry : *list) for_each_leaf(entry, visit);
  } else {
    visit(value);
  }
}

} // namespace specfold::program
