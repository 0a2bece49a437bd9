#include "frontend/sycl/table.hpp"

#include "support/fail.hpp"
#include "support/lines.hpp"

namespace specfold::frontend {
namespace {

std::vector<std::string_view> split_cells(std::string_view line) {
  std::vector<std::string_view> cells;
  for (std::size_t bar = 0; bar != std::string_view::npos; line.remove_prefix(bar + 1)) {
    bar = line.find('|');
    cells.push_back(line.substr(0, bar));
  }
  return cells;
}

const std::string& checked_cell(const std::string& path) {
  if (path.find_first_of("|\r\n") != std::string::npos)
    fail(errc::invalid, "a table cannot hold the path '{}'", path);
  return path;
}

} // namespace

Table parse_table(std::string_view text, std::string_view file) {
  const std::vector<Line> lines = split_lines(text);
  const Line header = lines.empty() ? Line{1, ""} : lines.front();
  if (!header.text.starts_with('[') || !header.text.ends_with(']'))
    fail(errc::invalid, "{}:{}: expected a header such as [Code|Properties|Symbols]", file,
         header.number);
  const auto titles = split_cells(header.text.substr(1, header.text.size() - 2));
  if (std::ranges::count(titles, "Code") != 1)
    fail(errc::invalid, "{}:{}: expected one column named Code", file, header.number);

  Table table{std::ranges::count(titles, "Properties") != 0,
              std::ranges::count(titles, "Symbols") != 0,
              {}};
  for (const auto [number, line] : std::span(lines).subspan(1)) {
    const auto cells = split_cells(line);
    if (cells.size() != titles.size())
      fail(errc::invalid, "{}:{}: expected {} columns, found {}", file, number, titles.size(),
           cells.size());
    const auto cell = [&](std::string_view title) -> std::string {
      const auto column = std::ranges::find(titles, title);
      if (column == titles.end()) return {};
      const std::string_view path = cells[column - titles.begin()];
      if (path.empty() || path.find('\0') != std::string_view::npos)
        fail(errc::invalid, "{}:{}: expected a path under {}", file, number, title);
      return std::string(path);
    };
    table.rows.push_back({cell("Code"), cell("Properties"), cell("Symbols"), number});
  }
  return table;
}

std::string to_text(const Table& table) {
  std::string text = fmt::format("[Code{}{}]\n", table.has_properties ? "|Properties" : "",
                                 table.has_symbols ? "|Symbols" : "");
  for (const TableRow& row : table.rows) {
    text += checked_cell(row.code);
    if (table.has_properties) text += '|' + checked_cell(row.properties);
    if (table.has_symbols) text += '|' + checked_cell(row.symbols);
    text += '\n';
  }
  return text;
}

std::vector<std::string> parse_symbols(std::string_view text) {
  std::vector<std::string> symbols;
  for (const Line& line : split_lines(text)) symbols.emplace_back(line.text);
  return symbols;
}

std::string symbols_to_text(std::span<const std::string> symbols) {
  std::string text;
  for (const std::string& symbol : symbols) {
    if (symbol.find_first_of("\r\n") != std::string::npos)
      fail(errc::invalid, "a symbol file cannot hold the name '{}'", symbol);
    text += symbol + '\n';
  }
  return text;
}

} // namespace specfold::frontend
