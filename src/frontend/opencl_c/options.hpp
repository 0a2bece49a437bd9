#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

namespace specfold::frontend {

struct ClangOptions {
  std::vector<std::string> arguments; ///< All but `-I`.
  std::vector<std::filesystem::path> include_folders;
};

/// An entry may hold several options, separated by spaces outside double quotes, as OpenCL's option
/// string does. Throws `errc::invalid` for one that is not an option of OpenCL C.
ClangOptions parse_options(std::span<const std::string> options);

} // namespace specfold::frontend
