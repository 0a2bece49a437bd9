#pragma once

// The dialect of OpenCL C that specfold takes, as arguments of `clang -cc1`. Each function puts the
// user's arguments last, so that they win.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace specfold::frontend {

/// specfold's own headers, which must be among the given files. Their names start with "specfold/".
std::map<std::string, std::string> own_headers();

/// Clang declares most built-in functions as they are used. The others need headers, and the one
/// with all of them, those of absent features too, takes 30 times as long to read as a kernel.
enum class Builtins : std::uint8_t { on_demand, intel_sub_groups, all };

/// What may cure the errors in `log`, if anything.
std::optional<Builtins> builtins_to_try(Builtins tried, std::string_view log);

std::vector<std::string> language_arguments(std::span<const std::string> given, Builtins builtins);

/// Those of specfold 0.1, which must never change: see `compile_as_released`.
std::vector<std::string> released_arguments(std::span<const std::string> given);

} // namespace specfold::frontend
