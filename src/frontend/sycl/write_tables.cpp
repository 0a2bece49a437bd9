#include "specfold/post_link.hpp"

#include "frontend/sycl/properties.hpp"
#include "frontend/sycl/table.hpp"
#include "support/files.hpp"

#include <fmt/core.h>

namespace specfold {
namespace {

std::string_view code_extension(PostLinkOptions::Format format) {
  if (format == PostLinkOptions::Format::spirv) return "spv";
  return format == PostLinkOptions::Format::text ? "ll" : "bc";
}

std::string properties_for(const PostLinkImage& image, const std::string& target) {
  if (target.empty()) return image.properties;
  frontend::Properties properties = frontend::parse_properties(image.properties, "properties");
  properties.add(frontend::requirements_set, "compile_target",
                 frontend::BitArray::of(std::span(target)));
  return frontend::to_text(properties);
}

} // namespace

void write_tables(const PostLinkResult& result, const TableOptions& options) {
  if (options.outputs.empty()) return;
  const std::filesystem::path& first = options.outputs.front().table;
  const std::filesystem::path stem =
      (options.folder.empty() ? first.parent_path() : options.folder) / first.stem();
  FileBatch files;
  std::vector<frontend::Table> tables(options.outputs.size(),
                                      {options.properties, options.symbols});

  for (std::size_t index = 0; const PostLinkImage& image : result.images) {
    const auto add = [&](std::string_view extension, std::span<const std::byte> contents) {
      std::string path = fmt::format("{}_{}.{}", stem.string(), index, extension);
      files.add(path, contents);
      return path;
    };
    frontend::TableRow row{add(code_extension(result.format), image.code)};
    if (options.symbols)
      row.symbols = add("sym", as_bytes(frontend::symbols_to_text(image.entry_points)));
    for (std::size_t table = 0; const auto& [path, target] : options.outputs) {
      if (options.properties)
        row.properties = add(target.empty() ? "prop" : target + ".prop",
                             as_bytes(properties_for(image, target)));
      tables[table++].rows.push_back(row);
    }
    ++index;
  }
  for (std::size_t table = 0; const TableOptions::Output& output : options.outputs)
    files.add(output.table, as_bytes(frontend::to_text(tables[table++])));
  files.commit();
}

} // namespace specfold
