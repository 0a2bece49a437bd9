#include "journal.hpp"
#include "output.hpp"
#include "support/lines.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <map>

namespace specfold::tools {
namespace {

/// A kernel on one device, or that device's copies or fills.
struct ProfileRow {
  std::string name;
  std::string device;
  std::uint64_t count = 0;
  std::uint64_t time = 0;
  std::uint64_t compile_time = 0;
  std::uint64_t bytes = 0;
  const Journal::Code* code = nullptr; ///< That which ran longest.
  std::uint64_t code_time = 0;
};

std::string milliseconds(std::uint64_t nanoseconds) {
  return fmt::format("{:.3f} ms", static_cast<double>(nanoseconds) / 1e6);
}

std::vector<ProfileRow> profile_rows(const Journal& journal) {
  std::map<std::pair<std::string, std::string>, ProfileRow> by_name;
  const auto row_of = [&](const std::string& name, const std::string& device) -> ProfileRow& {
    return by_name.try_emplace({name, device}, ProfileRow{name, device}).first->second;
  };
  std::vector<std::uint64_t> code_times(journal.codes.size());
  for (const Journal::Command& command : journal.commands) {
    const bool is_launch = command.kind == "launch";
    ProfileRow& row = row_of(is_launch                ? journal.codes[command.code].kernel
                             : command.kind == "copy" ? "(copies)"
                                                      : "(fills)",
                             command.device);
    ++row.count;
    row.time += command.span.length();
    row.bytes += command.bytes;
    if (is_launch) code_times[command.code] += command.span.length();
  }
  for (std::size_t index = 0; const Journal::Code& code : journal.codes) {
    ProfileRow& row = row_of(code.kernel, code.device);
    row.compile_time += code.span.length();
    if (const std::uint64_t time = code_times[index++]; time >= row.code_time) {
      row.code = &code;
      row.code_time = time;
    }
  }

  std::vector<ProfileRow> rows;
  rows.reserve(by_name.size());
  for (auto& [key, row] : by_name) rows.push_back(std::move(row));
  std::ranges::sort(rows, std::greater(), &ProfileRow::time);
  return rows;
}

using Cells = std::array<std::string, 8>;

Cells profile_cells(const ProfileRow& row, std::uint64_t total) {
  const double share = 100.0 * static_cast<double>(row.time) /
                       static_cast<double>(std::max<std::uint64_t>(total, 1));
  Cells cells{printable(row.name), printable(row.device), std::to_string(row.count),
              milliseconds(row.time), fmt::format("{:.1f}%", share)};
  if (row.code == nullptr) {
    cells[6] = byte_count(row.bytes);
    return cells;
  }
  const Journal::Code& code = *row.code;
  cells[5] = milliseconds(row.compile_time);
  cells[6] = code.registers != 0
                 ? fmt::format("{} registers", code.registers)
                 : fmt::format("{} lane{}", code.vector_width, code.vector_width == 1 ? "" : "s");
  cells[7] = printable(code.folded);
  return cells;
}

void print_remarks(const Journal::Code& code) {
  std::vector<std::string> remarks;
  if (!code.fallback_reason.empty()) remarks.push_back("one lane wide: " + code.fallback_reason);
  if (code.registers != 0 && code.private_bytes != 0)
    remarks.push_back(
        fmt::format("each thread spills {} to memory", byte_count(code.private_bytes)));
  for (const Line& line : split_lines(code.remarks)) remarks.emplace_back(line.text);
  if (remarks.empty()) return;
  fmt::print(stderr, "\n{} on {}:\n", printable(code.kernel), printable(code.device));
  for (const std::string& remark : remarks) fmt::print(stderr, "  {}\n", printable(remark));
}

} // namespace

void print_profile(const Journal& journal) {
  const std::vector<ProfileRow> rows = profile_rows(journal);
  if (rows.empty()) return fmt::print(stderr, "specfold: no kernel was run\n");
  std::uint64_t total = 0;
  for (const ProfileRow& row : rows) total += row.time;

  std::vector<Cells> table{
      {"kernel", "device", "launches", "time", "share", "compile", "code", "folded"}};
  for (const ProfileRow& row : rows) table.push_back(profile_cells(row, total));
  constexpr std::size_t widest = 60; // C++ names may run to thousands of letters.
  std::array<std::size_t, std::tuple_size_v<Cells>> widths{};
  for (const Cells& cells : table)
    for (std::size_t column = 0; column < cells.size(); ++column)
      widths[column] = std::clamp(cells[column].size(), widths[column], widest);
  for (const Cells& cells : table) {
    std::string line;
    for (std::size_t column = 0; column < cells.size(); ++column)
      line += column >= 2 && column <= 5 ? fmt::format("{:>{}}  ", cells[column], widths[column])
                                         : fmt::format("{:<{}}  ", cells[column], widths[column]);
    fmt::print(stderr, "{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
  }

  std::uint64_t source_time = 0;
  for (const Journal::Source& source : journal.sources) source_time += source.span.length();
  if (source_time != 0)
    fmt::print(stderr, "Compiling OpenCL C took {} more.\n", milliseconds(source_time));
  for (const ProfileRow& row : rows)
    if (row.code != nullptr) print_remarks(*row.code);
}

std::string to_trace(const Journal& journal) {
  Json events = Json::array();
  // Events on one track must not overlap, so those that do go on to a further one of its name.
  struct Track {
    std::size_t number;
    std::map<std::uint64_t, std::uint64_t> ends_by_start{};
  };
  std::map<std::pair<std::uint64_t, std::string>, std::vector<Track>> tracks;
  std::size_t track_count = 0;
  const auto track_for = [&](const Journal::Span& span, const std::string& name) {
    std::vector<Track>& named = tracks[{span.process, name}];
    auto track = std::ranges::find_if(named, [&](const Track& each) {
      const auto next = each.ends_by_start.lower_bound(span.end);
      return next == each.ends_by_start.begin() || std::prev(next)->second <= span.start;
    });
    if (track == named.end()) {
      track = named.insert(track, {++track_count});
      events.push_back({{"ph", "M"},
                        {"name", "thread_name"},
                        {"pid", span.process},
                        {"tid", track->number},
                        {"args", {{"name", name}}}});
    }
    track->ends_by_start[span.start] = span.end;
    return track->number;
  };
  const auto add = [&](const Journal::Span& span, const std::string& track,
                       const std::string& category, const std::string& name, Json details) {
    const std::size_t number = track_for(span, track);
    events.push_back({{"ph", "X"},
                      {"cat", category},
                      {"name", name},
                      {"pid", span.process},
                      {"tid", number},
                      {"ts", static_cast<double>(span.start) / 1e3},
                      {"dur", static_cast<double>(span.length()) / 1e3},
                      {"args", std::move(details)}});
  };

  for (const Journal::Source& source : journal.sources)
    add(source.span, "compiler", "compile", "compile " + source.name, Json::object());
  for (const Journal::Code& code : journal.codes)
    add(code.span, "compiler", "compile", (code.was_compiled ? "compile " : "load ") + code.kernel,
        {{"device", code.device}, {"folded", code.folded}});
  for (const Journal::Command& command : journal.commands) {
    const std::string track = fmt::format("queue {} on {}", command.queue, command.device);
    if (command.kind == "launch")
      add(command.span, track, command.kind, journal.codes[command.code].kernel,
          {{"range", command.range}});
    else
      add(command.span, track, command.kind, command.kind, {{"bytes", command.bytes}});
  }
  return Json{{"traceEvents", std::move(events)}}.dump(-1, ' ', false,
                                                       Json::error_handler_t::replace);
}

} // namespace specfold::tools
