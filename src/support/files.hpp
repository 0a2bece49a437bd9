#pragma once

#include "specfold/reflection.hpp"

#include <filesystem>
#include <span>
#include <string_view>

namespace specfold {

/// Throws `errc::invalid` with the path and the system's reason.
Bytes read_file(const std::filesystem::path& path);

/// Writes beside `path` and renames, so that a reader sees the old file or the whole new one.
void write_file(const std::filesystem::path& path, std::span<const std::byte> contents);

/// Files that replace their old versions only once all have been written.
class FileBatch {
public:
  FileBatch() = default;
  ~FileBatch();
  FileBatch(const FileBatch&) = delete;
  FileBatch& operator=(const FileBatch&) = delete;

  void add(const std::filesystem::path& path, std::span<const std::byte> contents);
  /// Renames them in the order in which they were added.
  void commit();

private:
  struct Staged {
    std::filesystem::path partial;
    std::filesystem::path path;
  };
  std::vector<Staged> staged_;
};

/// With its dot.
std::string lower_case_extension(const std::filesystem::path& path);

inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline std::span<const std::byte> as_bytes(std::string_view text) {
  return std::as_bytes(std::span(text));
}

} // namespace specfold
