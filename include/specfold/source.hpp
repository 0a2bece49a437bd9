#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace specfold {

enum class source_language : std::uint8_t { spirv, opencl };

/// For the OpenCL C compiler.
struct SourceOptions {
  std::vector<std::string> build_options{};
  std::map<std::string, std::string> include_files{}; ///< Text by the name that `#include` uses.
  /// Keeps the functions and variables that are not static, for `link`. Code that has no kernel
  /// always does. Applies to LLVM IR too.
  bool linkable = false;
};

} // namespace specfold
