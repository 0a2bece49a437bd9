#pragma once

#include "spirv/module.hpp"

#include <map>

namespace specfold::spirv {

/// A function or variable of one of the modules that are being linked.
struct Symbol {
  std::size_t module = 0;
  Id id = 0;

  auto operator<=>(const Symbol&) const = default;
};

/// The definition that stands for each import that has one, and for each definition that gives way
/// to another. Throws `errc::build`, with the name, when one is defined twice or has two types.
std::map<Symbol, Symbol> resolve_symbols(std::span<const Module> modules);

} // namespace specfold::spirv
