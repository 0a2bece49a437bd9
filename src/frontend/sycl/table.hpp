#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace specfold::frontend {

/// The files of one image. A path is empty when the table lacks its column.
struct TableRow {
  std::string code;
  std::string properties;
  std::string symbols;
  std::size_t line = 0; ///< Where it was read.
};

/// A `.table` file.
struct Table {
  bool has_properties = false;
  bool has_symbols = false;
  std::vector<TableRow> rows;
};

/// Throws `errc::invalid` with `file` and the line. Unknown columns are skipped.
Table parse_table(std::string_view text, std::string_view file);
/// Throws `errc::invalid` for a path that the format cannot hold.
std::string to_text(const Table& table);

/// A `.sym` file: the entry points of an image.
std::vector<std::string> parse_symbols(std::string_view text);
std::string symbols_to_text(std::span<const std::string> symbols);

} // namespace specfold::frontend
