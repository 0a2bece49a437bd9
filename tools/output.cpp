#include "output.hpp"

#include "commands.hpp"
#include "support/files.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace specfold::tools {

void print_json(const Json& value) {
  fmt::print("{}\n", value.dump(2, ' ', false, Json::error_handler_t::replace));
}

std::string printable(std::string_view name) {
  std::string text;
  for (const unsigned char byte : name)
    text += byte < 0x20 || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, byte);
  return text;
}

std::string byte_count(std::uint64_t bytes) {
  auto amount = static_cast<double>(bytes);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (amount < 1024) return fmt::format("{:.4g} {}", amount, unit);
    amount /= 1024;
  }
  return fmt::format("{:.4g} TiB", amount);
}

void write_output(const std::filesystem::path& path, std::span<const std::byte> contents) {
  if (path == "-")
    fmt::print("{}", as_text(contents));
  else
    write_file(path, contents);
}

std::vector<WrittenFile> write_modules(const std::vector<SpirvModule>& modules,
                                       const std::filesystem::path& path, bool as_assembly) {
  if (path == "-" && !as_assembly && (modules.size() > 1 || isatty(STDOUT_FILENO) != 0))
    throw UsageError("name a file for the binary output with -o");
  std::vector<WrittenFile> files;
  for (const SpirvModule& module : modules) {
    std::filesystem::path file = path;
    if (modules.size() > 1 && path != "-")
      file.replace_filename(
          fmt::format("{}_{}{}", path.stem().string(), files.size(), path.extension().string()));
    if (as_assembly)
      write_output(file, as_bytes(disassemble(module.binary)));
    else
      write_output(file, module.binary);
    files.push_back({file, module.kernels});
  }
  return files;
}

void report_files(const std::vector<WrittenFile>& files, const std::filesystem::path& given,
                  bool json) {
  if (given == "-") return;
  Json list = Json::array();
  for (const auto& [path, kernels] : files) {
    if (!json && path != given) fmt::print("{}\n", path.string());
    list.push_back({{"path", path.string()}, {"kernels", kernels}});
  }
  if (json) print_json({{"files", list}});
}

} // namespace specfold::tools
