#include "commands.hpp"
#include "output.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <cctype>
#include <set>

namespace specfold::tools {
namespace {

/// A kernel's name can be any text, so only its letters and digits reach the file's name.
std::string unique_stem(std::string_view kernel, std::set<std::string>& taken) {
  constexpr std::size_t longest = 120;
  std::string stem(kernel.empty() ? "kernel" : kernel.substr(0, longest));
  for (char& byte : stem)
    if (std::isalnum(static_cast<unsigned char>(byte)) == 0) byte = '_';
  while (!taken.insert(stem).second) stem += fmt::format("_{}", taken.size());
  return stem;
}

} // namespace

void split_command(const Options& options) {
  const InputBundle bundle = options.input.load();
  const std::vector<SpirvModule> modules = split(bundle);
  const std::filesystem::path folder = options.output;
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error)
    fail(errc::invalid, "cannot make the folder '{}': {}", options.output, error.message());

  std::set<std::string> taken;
  std::vector<WrittenFile> files;
  for (const SpirvModule& module : modules) {
    const std::string& name = bundle.kernels()[files.size()].name;
    files.push_back({folder / (unique_stem(name, taken) + ".spv"), module.kernels});
    write_file(files.back().path, module.binary);
  }
  report_files(files, {}, options.json);
}

} // namespace specfold::tools
