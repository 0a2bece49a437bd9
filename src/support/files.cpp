#include "support/files.hpp"

#include "support/fail.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

namespace specfold {
namespace {

struct Closer {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, Closer>;

[[noreturn]] void fail_to(std::string_view action, const std::filesystem::path& path, int error) {
  fail(errc::invalid, "cannot {} '{}': {}", action, path.string(),
       std::generic_category().message(error));
}

bool write_whole(const std::filesystem::path& path, std::span<const std::byte> contents) {
  const File file(std::fopen(path.c_str(), "wbe"));
  return file &&
         (contents.empty() ||
          std::fwrite(contents.data(), 1, contents.size(), file.get()) == contents.size()) &&
         std::fflush(file.get()) == 0;
}

} // namespace

Bytes read_file(const std::filesystem::path& path) {
  const File file(std::fopen(path.c_str(), "rbe"));
  if (!file) fail_to("read", path, errno);
  // A pipe has no size to ask for.
  constexpr std::size_t chunk = std::size_t{64} << 10;
  Bytes contents;
  for (std::size_t got = chunk; got == chunk;) {
    const std::size_t size = contents.size();
    contents.resize(size + chunk);
    got = std::fread(contents.data() + size, 1, chunk, file.get());
    contents.resize(size + got);
  }
  if (std::ferror(file.get()) != 0) fail_to("read", path, errno);
  return contents;
}

void write_file(const std::filesystem::path& path, std::span<const std::byte> contents) {
  FileBatch batch;
  batch.add(path, contents);
  batch.commit();
}

FileBatch::~FileBatch() {
  for (const Staged& file : staged_) std::remove(file.partial.c_str());
}

void FileBatch::add(const std::filesystem::path& path, std::span<const std::byte> contents) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (std::filesystem::is_directory(status)) fail_to("write", path, EISDIR);
  // Renaming would replace a device or a pipe, such as /dev/stdout, in place of writing to it.
  if (std::filesystem::is_other(status)) {
    if (!write_whole(path, contents)) fail_to("write", path, errno);
    return;
  }
  // It would replace a link too.
  if (std::filesystem::is_symlink(path, ignored))
    if (const auto target = std::filesystem::canonical(path, ignored); !target.empty())
      return write_file(target, contents);
  static std::atomic<unsigned> serial;
  staged_.push_back({path.parent_path() / fmt::format(".{}-{}.partial", getpid(), serial++), path});
  if (!write_whole(staged_.back().partial, contents)) fail_to("write", path, errno);
}

void FileBatch::commit() {
  for (const Staged& file : staged_)
    if (std::rename(file.partial.c_str(), file.path.c_str()) != 0)
      fail_to("write", file.path, errno);
  staged_.clear();
}

std::string lower_case_extension(const std::filesystem::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension)
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  return extension;
}

} // namespace specfold
