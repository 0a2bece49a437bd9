#pragma once

// The dialect of OpenCL C that specfold takes, as arguments of `clang -cc1`. Each function puts the
// user's arguments last, so that they win.

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace specfold::frontend {

/// Clang can declare most built-in functions as they are used. The others, such as Intel's
/// sub-group functions and those of absent features, are in a header that takes far longer to read
/// than a kernel does.
enum class Builtins : bool { on_demand, all };

/// The header that `Builtins::all` includes, which must be among the given files.
constexpr std::string_view all_builtins_name = "specfold/all_builtins.h";
std::string all_builtins_header();

/// Whether the errors in `log` may be for want of `Builtins::all`.
bool may_lack_builtins(std::string_view log);

std::vector<std::string> language_arguments(std::span<const std::string> given, Builtins builtins);

/// Those of specfold 0.1, which must never change: see `compile_as_released`.
std::vector<std::string> released_arguments(std::span<const std::string> given);

} // namespace specfold::frontend
