#pragma once

#include "frontend/opencl_c/options.hpp"
#include "specfold/reflection.hpp"

#include <map>

namespace specfold::frontend {

/// One run of the OpenCL C compiler.
struct ClangJob {
  std::filesystem::path clang;
  std::string name; ///< Of the source, for the log.
  std::string source;
  std::map<std::string, std::string> include_files;
  std::vector<std::string> arguments;
  std::vector<std::filesystem::path> include_folders; ///< Searched after `include_files`.
};

struct ClangOutput {
  Bytes code; ///< LLVM bitcode from clang, and SPIR-V from the cache.
  std::string log;
  std::vector<std::string> headers; ///< Read from disk; relative to an include folder, if in one.
};

/// What `SPECFOLD_CLANG` names, or else clang-22. Throws `errc::feature_not_supported`.
std::filesystem::path find_clang();

/// Throws `errc::build` with the log.
ClangOutput run_clang(const ClangJob& job);

} // namespace specfold::frontend
