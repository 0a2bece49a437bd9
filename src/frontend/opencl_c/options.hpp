#pragma once

#include "support/diagnostics.hpp"

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace specfold::frontend {

struct ClangOptions {
  std::vector<std::string> arguments; ///< For `clang -cc1`; all but `-I`.
  std::vector<std::filesystem::path> include_folders;
  bool approximate_division = false;
  Detail debug = Detail::none; ///< What `-g` and its kin ask for.

  bool operator==(const ClangOptions&) const = default;
};

/// What becomes of the quotes in `-DT="unsigned char"`. OpenCL's drivers drop them, as a shell
/// does. specfold 0.1 kept them, and so made a string.
enum class Quotes : bool { dropped, kept };

/// An entry may hold several options, separated by spaces outside quotes, as OpenCL's option string
/// does. Throws `errc::invalid` for one that is not an option of OpenCL C.
ClangOptions parse_options(std::span<const std::string> options, Quotes quotes = Quotes::dropped);

bool is_cpp_for_opencl(std::span<const std::string> arguments);

} // namespace specfold::frontend
