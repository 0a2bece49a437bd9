#include "frontend/opencl_c/clang.hpp"

#include "frontend/opencl_c/optimize.hpp"
#include "frontend/opencl_c/process.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/lines.hpp"

#include <cstdlib>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

// Clang's own SPIR-V is silently wrong for some OpenCL C, so we take its LLVM IR.
constexpr auto fixed_arguments = std::to_array<std::string_view>({
    "--target=spir64",
    "-emit-llvm",
    "-c",
    "-xcl",
    "-O2",
    "--no-default-config",
    "-nostdlibinc",
    "-fno-crash-diagnostics",
    "-fno-color-diagnostics",
    "-fno-discard-value-names", // Parameters keep their names.
    "-fgnu89-inline",           // An inline function is defined even where it is not inlined.
    // These make vectors of lengths that SPIR-V lacks.
    "-fno-vectorize",
    "-fno-slp-vectorize",
    "-mllvm=-disable-vector-combine",
    // The closed form of a sum needs integers of 65 bits, which drivers lack.
    "-mllvm=-replexitval=never",
    // A loop that a specialization constant bounds is unrolled later, when its length is known.
    "-mllvm=-unroll-allow-remainder=0",
    "-Wno-pass-failed",
});

void replace_all(std::string& text, std::string_view old_part, std::string_view new_part) {
  for (std::size_t at = 0; (at = text.find(old_part, at)) != text.npos; at += new_part.size())
    text.replace(at, old_part.size(), new_part);
}

/// The source is a copy, but the log should speak of the original.
std::string with_line_marker(std::string_view source, std::string_view name) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (source.starts_with(byte_order_mark)) source.remove_prefix(byte_order_mark.size());
  std::string text = "#line 1 \"";
  for (const char byte : name) text += fmt::format("\\{:03o}", static_cast<unsigned char>(byte));
  return fmt::format("{}\"\n{}", text, source);
}

void write_include_files(const ClangJob& job, const fs::path& folder) {
  for (const auto& [name, text] : job.include_files) {
    const fs::path path = fs::path(name).lexically_normal();
    if (path.is_absolute() || !path.has_filename() || *path.begin() == ".." || path == "." ||
        name.find('\0') != std::string::npos)
      fail(errc::invalid, "an include file needs a relative name without '..', not '{}'", name);
    std::error_code ignored; // Writing the file reports it.
    fs::create_directories((folder / path).parent_path(), ignored);
    write_file(folder / path, as_bytes(text));
  }
}

std::string read_text_if_any(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::string(as_text(read_file(path))) : "";
}

std::vector<std::string> headers_on_disk(const ClangJob& job, std::string_view listing,
                                         const fs::path& scratch) {
  std::vector<std::string> headers;
  for (const Line& line : split_lines(listing)) {
    std::string path(line.text);
    replace_all(path, "\\\"", "\"");
    replace_all(path, "\\\\", "\\");
    if (path.starts_with(scratch.string())) continue;
    const std::size_t count = headers.size();
    for (const fs::path& folder : job.include_folders)
      if (const std::string prefix = folder / ""; path.starts_with(prefix))
        headers.push_back(path.substr(prefix.size()));
    if (headers.size() == count) headers.push_back(fs::absolute(path));
  }
  return headers;
}

} // namespace

fs::path find_clang() {
  const char* chosen = std::getenv("SPECFOLD_CLANG");
  const std::string name = chosen != nullptr && *chosen != '\0' ? chosen : "clang-22";
  fs::path clang = find_program(name);
  if (clang.empty())
    fail(errc::feature_not_supported,
         "compiling OpenCL C needs '{}', which was not found; install clang-22, or name a clang "
         "of that version in SPECFOLD_CLANG",
         name);
  return clang;
}

ClangOutput run_clang(const ClangJob& job) {
  const TemporaryFolder scratch;
  const fs::path includes = scratch.path() / "include";
  const fs::path source = includes / ".source.cl";
  const fs::path binary = scratch.path() / "out.bc";
  const fs::path listing = scratch.path() / "headers";
  const fs::path log = scratch.path() / "log";
  write_include_files(job, includes);
  write_file(source, as_bytes(with_line_marker(job.source, job.name)));

  std::vector<std::string> command{job.clang};
  command.insert(command.end(), fixed_arguments.begin(), fixed_arguments.end());
  for (const std::string_view argument : unoptimized_ir_arguments)
    command.insert(command.end(), {"-Xclang", std::string(argument)});
  command.insert(command.end(), job.arguments.begin(), job.arguments.end());
  command.push_back("-I" + includes.string());
  for (const fs::path& folder : job.include_folders) command.push_back("-I" + folder.string());
  command.insert(command.end(),
                 {"-Xclang", "-header-include-file", "-Xclang", listing, "-o", binary, source});
  const bool succeeded = run_program(command, log) && fs::exists(binary);

  ClangOutput output{.log = read_text_if_any(log)};
  replace_all(output.log, (includes / "").string(), "");
  if (!succeeded) fail(errc::build, "cannot compile '{}':\n{}", job.name, output.log);
  output.code = read_file(binary);
  output.headers = headers_on_disk(job, read_text_if_any(listing), scratch.path());
  return output;
}

} // namespace specfold::frontend
