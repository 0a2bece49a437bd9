#include "frontend/opencl_c/process.hpp"
#include "frontend/opencl_c/run_clang.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/lines.hpp"

#include <cstdlib>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

std::string read_text_if_any(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::string(as_text(read_file(path))) : "";
}

void write_given_files(const SourceFiles& files, const fs::path& folder) {
  for (const auto& [name, file] : files.given()) {
    if (file.kind != SourceFiles::File::Kind::text) continue;
    std::error_code ignored; // Writing the file reports it.
    fs::create_directories((folder / name).parent_path(), ignored);
    write_file(folder / name, as_bytes(file.text));
  }
}

std::string unescaped_path(std::string_view text) {
  std::string path;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) ++at;
    path += text[at];
  }
  return path;
}

/// Looks for a header in each folder, so that a new file that hides it is a change too.
void look_up_header(SourceFiles& files, const std::string& path,
                    std::span<const fs::path> folders) {
  bool is_in_folder = false;
  for (const fs::path& folder : folders)
    if (const std::string prefix = files.folder() / folder / ""; path.starts_with(prefix)) {
      is_in_folder = true;
      for (const fs::path& other : folders) files.look_up(other / path.substr(prefix.size()));
    }
  if (!is_in_folder) files.look_up(path);
}

/// The listing has only the files that were included.
bool reads_unlisted_files(std::string_view text) {
  return text.find("__has_") != text.npos || text.find("embed") != text.npos;
}

} // namespace

fs::path external_clang_path() {
  const char* name = std::getenv("SPECFOLD_CLANG");
  if (name == nullptr || *name == '\0') return {};
  fs::path clang = find_program(name);
  if (clang.empty())
    fail(errc::feature_not_supported,
         "SPECFOLD_CLANG names '{}', which was not found; unset it to use the built-in compiler",
         name);
  return clang;
}

ClangOutput run_external_clang(const fs::path& clang, SourceJob& job,
                               std::vector<std::string> arguments,
                               std::span<const fs::path> folders) {
  const fs::file_time_type started = fs::file_time_type::clock::now();
  const TemporaryFolder scratch;
  const fs::path given = scratch.path() / "given";
  const fs::path binary = scratch.path() / "out.bc";
  const fs::path listing = scratch.path() / "headers";
  const fs::path log = scratch.path() / "log";
  write_given_files(job.files, given);

  // Only the built-in compiler keeps the body of a C99 inline function.
  if (!is_cpp_for_opencl(arguments)) arguments.emplace_back("-fgnu89-inline");
  arguments.insert(arguments.begin(), {clang, "-cc1", "-emit-llvm-bc"});
  arguments.insert(arguments.end(), {"-header-include-file", listing, "-o", binary, "-I", given});
  for (const fs::path& folder : folders)
    arguments.insert(arguments.end(), {"-I", job.files.folder() / folder});
  arguments.push_back(given / SourceFiles::source_name);
  const bool succeeded = run_program(arguments, log);

  ClangOutput output{succeeded ? read_text_if_any(binary) : "", read_text_if_any(log)};
  finish_clang_output(output, job, given.native());
  for (const auto& [name, file] : job.files.given())
    if (reads_unlisted_files(file.text)) output.is_repeatable = false;
  const std::string headers = read_text_if_any(listing);
  for (const Line& line : split_lines(headers)) {
    const std::string path = unescaped_path(line.text);
    if (path.starts_with(scratch.path().native())) continue;
    look_up_header(job.files, path, folders);
    std::error_code ignored;
    if (fs::last_write_time(path, ignored) >= started ||
        reads_unlisted_files(read_text_if_any(path)))
      output.is_repeatable = false;
  }
  return output;
}

} // namespace specfold::frontend
