#pragma once

#include "frontend/opencl_c/clang/interface.hpp"

#include <filesystem>
#include <map>
#include <set>
#include <utility>

namespace specfold::frontend {

/// Of a source, and of each file that it includes.
constexpr std::size_t max_source_size = std::size_t{32} << 20;

/// The files that one source can include. Each path is read once, so the compiler, the cache's key
/// and a later compilation all see the same text.
class SourceFiles {
public:
  using File = embedded_clang::File;

  /// Where the files that are given as text seem to lie, and the source itself among them.
  static constexpr std::string_view given_folder = "/<given>";
  static constexpr std::string_view source_name = ".source.cl";

  /// Other relative paths start at `folder`. Throws `errc::invalid` for a bad name in `given`.
  SourceFiles(std::string source, const std::map<std::string, std::string>& given,
              std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// By their paths from `given_folder`.
  const std::map<std::string, File>& given() const { return given_; }

  const File& look_up(const std::string& path);
  /// The paths on disk that have been looked up, found or not, since the last call.
  std::set<std::string> take_paths() { return std::exchange(paths_, {}); }

private:
  std::filesystem::path folder_;
  std::map<std::string, File> given_;
  std::map<std::string, File> on_disk_;
  std::set<std::string> paths_;
};

} // namespace specfold::frontend
