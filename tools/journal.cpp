#include "journal.hpp"

#include "output.hpp"
#include "support/lines.hpp"

#include <fmt/format.h>

#include <fstream>
#include <map>

namespace specfold::tools {
namespace {

/// The fields of one line, in the order of support/journal.hpp. Throws `std::logic_error` for one
/// that is missing or no number.
class JournalLine {
public:
  explicit JournalLine(std::string_view line) : fields_(1) {
    for (std::size_t at = 0; at < line.size(); ++at) {
      if (line[at] == '\t') {
        fields_.emplace_back();
      } else if (line[at] == '\\' && at + 1 < line.size()) {
        const char escaped = line[++at];
        fields_.back() += escaped == 't' ? '\t' : escaped == 'n' ? '\n' : escaped;
      } else {
        fields_.back() += line[at];
      }
    }
  }

  std::string text() { return fields_.at(next_++); }
  std::uint64_t number() { return std::stoull(text()); }

private:
  std::vector<std::string> fields_;
  std::size_t next_ = 0;
};

class JournalReader {
public:
  void add(JournalLine line) {
    const std::string kind = line.text();
    const std::uint64_t process = line.number();
    const auto span = [&] { return Journal::Span{process, line.number(), line.number()}; };
    if (kind == "fault") {
      add_fault(line);
    } else if (kind == "source") {
      std::string name = line.text();
      journal.sources.push_back({span(), std::move(name)});
    } else if (kind == "constants") {
      const std::string kernel = line.text();
      constants_[{process, kernel}] = line.text();
    } else if (kind == "code") {
      const std::string id = line.text();
      const std::string kernel = line.text();
      const std::string device = line.text();
      Journal::Code code{span(),        kernel,        device,        line.text() == "compiled",
                         line.number(), line.number(), line.number(), line.text(),
                         line.text(),   line.text()};
      if (const std::string& constants = constants_[{process, kernel}]; !constants.empty())
        code.folded = constants + (code.folded.empty() ? "" : ", ") + code.folded;
      codes_[{process, id}] = latest_codes_[id] = journal.codes.size();
      journal.codes.push_back(std::move(code));
    } else {
      const std::uint64_t queue = line.number();
      const std::string device = line.text();
      Journal::Command command{span(), kind, queue, device};
      if (kind == "launch") {
        // A forked child runs its parent's code.
        const std::string id = line.text();
        command.code = codes_.try_emplace({process, id}, latest_codes_.at(id)).first->second;
        command.range = line.text();
      } else {
        command.bytes = line.number();
      }
      journal.commands.push_back(std::move(command));
    }
  }

  Journal journal;

private:
  void add_fault(JournalLine& line) {
    const std::string kernel = line.text();
    const std::string key = line.text();
    const std::uint64_t count = line.number();
    const std::string report = line.text();
    const auto [known, is_new] = faults_.try_emplace({kernel, key}, journal.faults.size());
    if (is_new) journal.faults.push_back({kernel, report});
    journal.faults[known->second].count += count;
    ++journal.faults[known->second].launches;
  }

  std::map<std::pair<std::string, std::string>, std::size_t> faults_;
  std::map<std::pair<std::uint64_t, std::string>, std::string> constants_;
  std::map<std::pair<std::uint64_t, std::string>, std::size_t> codes_;
  std::map<std::string, std::size_t> latest_codes_;
};

} // namespace

Journal Journal::read(const std::filesystem::path& path) {
  JournalReader reader;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) try {
      reader.add(JournalLine(line));
    } catch (const std::logic_error&) { // NOLINT(bugprone-empty-catch)
    }
  return std::move(reader.journal);
}

void print_faults(const Journal& journal) {
  for (const auto& [kernel, report, count, launches] : journal.faults) {
    fmt::print(stderr, "specfold: in kernel '{}':\n", printable(kernel));
    for (const Line& line : split_lines(report)) {
      std::string text(line.text);
      std::ranges::replace(text, '\t', ' ');
      fmt::print(stderr, "{}\n", printable(text));
    }
    if (count > 1)
      fmt::print(stderr, "        ({} times in {} launch{})\n", count, launches,
                 launches == 1 ? "" : "es");
  }
  const std::size_t count = journal.faults.size();
  if (count != 0) fmt::print(stderr, "specfold: {} fault{} found\n", count, count == 1 ? "" : "s");
}

} // namespace specfold::tools
