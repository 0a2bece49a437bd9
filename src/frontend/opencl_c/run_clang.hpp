#pragma once

#include "frontend/opencl_c/options.hpp"
#include "frontend/opencl_c/source_files.hpp"

namespace specfold::frontend {

/// One source to compile.
struct SourceJob {
  std::string name; ///< For the log.
  SourceFiles files;
  std::vector<std::string> options; ///< As the user gave them.
  bool linkable = false;
};

struct ClangOutput {
  std::string bitcode; ///< Not optimized.
  std::string log;
  bool is_repeatable = true; ///< False if `SourceFiles` may not hold what clang read.
};

/// Throws `errc::build` with the log if there is no bitcode. Takes `given_folder` out of the log.
void finish_clang_output(ClangOutput& output, const SourceJob& job, std::string_view given_folder);

/// The library's file. Throws `errc::feature_not_supported`.
const std::filesystem::path& embedded_clang_path();

/// Runs `clang -cc1` within this process, on a thread that has `embedded_clang::stack_size`.
/// Headers are sought among the given files and then in `folders`.
ClangOutput run_embedded_clang(SourceJob& job, std::vector<std::string> arguments,
                               std::span<const std::filesystem::path> folders,
                               bool as_released = false);

/// What `SPECFOLD_CLANG` names, if it is set. Throws `errc::feature_not_supported`.
std::filesystem::path external_clang_path();

/// The same as a child process.
ClangOutput run_external_clang(const std::filesystem::path& clang, SourceJob& job,
                               std::vector<std::string> arguments,
                               std::span<const std::filesystem::path> folders);

/// Runs `work` apart, with the stack for the deepest source. Throws `errc::build` if it crashes or
/// does not end in time, so `work` must own all that it uses.
void run_on_compiler_thread(std::string_view name, std::function<void()> work);

} // namespace specfold::frontend
