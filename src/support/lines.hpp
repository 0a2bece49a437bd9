#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace specfold {

struct Line {
  std::size_t number = 0;
  std::string_view text;
};

/// The lines that are not empty, without their LF or CRLF.
inline std::vector<Line> split_lines(std::string_view text) {
  std::vector<Line> lines;
  for (std::size_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    if (!line.empty()) lines.push_back({number, line});
  }
  return lines;
}

} // namespace specfold
