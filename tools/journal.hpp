#pragma once

// What `specfold exec` makes of the journal that a command's processes wrote.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace specfold::tools {

struct Journal {
  /// Nanoseconds on the steady clock.
  struct Span {
    std::uint64_t process = 0;
    std::uint64_t start = 0;
    std::uint64_t end = 0;

    std::uint64_t length() const { return end - std::min(start, end); }
  };

  struct Fault {
    std::string kernel;
    std::string report; ///< Of the first.
    std::uint64_t count = 0;
    std::uint64_t launches = 0;
  };

  struct Source {
    Span span;
    std::string name;
  };

  struct Code {
    Span span;
    std::string kernel;
    std::string device;
    bool was_compiled = false;
    std::uint64_t vector_width = 0;
    std::uint64_t registers = 0;
    std::uint64_t private_bytes = 0;
    std::string fallback_reason;
    std::string folded;
    std::string remarks;
  };

  struct Command {
    Span span;
    std::string kind;
    std::uint64_t queue = 0;
    std::string device;
    std::size_t code = 0; ///< Of a launch, in `codes`.
    std::string range{};
    std::uint64_t bytes = 0; ///< Of a copy or a fill.
  };

  std::vector<Fault> faults;
  std::vector<Source> sources;
  std::vector<Code> codes;
  std::vector<Command> commands;

  /// Skips any line that it cannot read: a process may have been killed as it wrote.
  static Journal read(const std::filesystem::path& path);
};

/// These two print to standard error, which leaves the command's output as it is.
void print_faults(const Journal& journal);
void print_profile(const Journal& journal);

/// In the JSON format of Chrome's traces, which Perfetto opens.
std::string to_trace(const Journal& journal);

} // namespace specfold::tools
