#pragma once

#include "specfold/toolchain.hpp"

#include <nlohmann/json_fwd.hpp>

namespace specfold::tools {

using Json = nlohmann::ordered_json;

void print_json(const Json& value);
/// A name from a module, with the bytes that would steer a terminal spelled out.
std::string printable(std::string_view name);
/// As in "1.5 MiB".
std::string byte_count(std::uint64_t bytes);

struct WrittenFile {
  std::filesystem::path path;
  std::vector<std::string> kernels;
};

/// "-" is standard output.
void write_output(const std::filesystem::path& path, std::span<const std::byte> contents);
/// Several modules go to `out_0.spv`, `out_1.spv` and so on.
std::vector<WrittenFile> write_modules(const std::vector<SpirvModule>& modules,
                                       const std::filesystem::path& path, bool as_assembly);
/// Without `json`, lists only files whose names the user did not give.
void report_files(const std::vector<WrittenFile>& files, const std::filesystem::path& given,
                  bool json);

} // namespace specfold::tools
