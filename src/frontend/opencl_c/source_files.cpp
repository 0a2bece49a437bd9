#include "frontend/opencl_c/source_files.hpp"

#include "support/fail.hpp"
#include "support/files.hpp"

#include <sys/stat.h>

#include <algorithm>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;
using FileKind = SourceFiles::File::Kind;

/// A pipe or a device might never end, so only plain files are read.
SourceFiles::File read_include(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return {};
  if (S_ISDIR(status.st_mode)) return {FileKind::folder, {}, status.st_dev, status.st_ino};
  if (!S_ISREG(status.st_mode)) return {FileKind::unreadable};
  if (std::cmp_greater(status.st_size, max_source_size)) return {FileKind::too_large};
  try {
    // Files of /proc have no size, and some no end.
    return {FileKind::text, status.st_size == 0 ? "" : std::string(as_text(read_file(path))),
            status.st_dev, status.st_ino};
  } catch (const Error&) {
    return {FileKind::unreadable};
  }
}

} // namespace

SourceFiles::SourceFiles(std::string source, const std::map<std::string, std::string>& given,
                         fs::path folder)
    : folder_(std::move(folder)) {
  const auto add = [&](const std::string& path, FileKind kind, std::string text) {
    constexpr std::uint64_t no_device = -2;
    given_.try_emplace(path, File{kind, std::move(text), no_device, given_.size()});
  };
  add(std::string(source_name), FileKind::text, std::move(source));
  add(".", FileKind::folder, "");
  for (const auto& [name, text] : given) {
    fs::path path = fs::path(name).lexically_normal();
    if (path.is_absolute() || !path.has_filename() || *path.begin() == ".." || path == "." ||
        name.find('\0') != std::string::npos)
      fail(errc::invalid, "an include file needs a relative name without '..', not '{}'", name);
    add(path, text.size() > max_source_size ? FileKind::too_large : FileKind::text, text);
    while (!(path = path.parent_path()).empty()) add(path, FileKind::folder, "");
  }
}

const SourceFiles::File& SourceFiles::look_up(const std::string& path) {
  if (path.starts_with(given_folder)) {
    static const auto* const missing = new File;
    std::string name = fs::path("./" + path.substr(given_folder.size())).lexically_normal();
    if (name.ends_with('/')) name.pop_back();
    const auto found = given_.find(name);
    return found == given_.end() ? *missing : found->second;
  }
  paths_.insert(path);
  const fs::path whole =
      folder_ / (path.starts_with("./")
                     ? path.substr(std::min(path.find_first_not_of('/', 1), path.size()))
                     : path);
  auto found = on_disk_.find(whole);
  if (found == on_disk_.end()) found = on_disk_.emplace(whole, read_include(whole)).first;
  return found->second;
}

} // namespace specfold::frontend
