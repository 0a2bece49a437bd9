#pragma once

// How the processes of a command tell `specfold exec` what happened. Each appends lines to the file
// that `SPECFOLD_JOURNAL` names. A line is fields between tabs: a kind, the process ID, and then:
//
//   fault      kernel, a key that its repeats share, count, report
//   source     name, start, end
//   constants  kernel, what is folded into all its code
//   code       code ID, kernel, device, start, end, "compiled" or "loaded", vector width,
//   registers,
//              private bytes, why one lane, what is folded, remarks
//   launch     queue ID, device, start, end, code ID, range
//   copy, fill queue ID, device, start, end, bytes
//
// Times are those of `host_time`. In a field, a backslash escapes itself, `t` and `n`.

#include <fmt/format.h>

#include <span>
#include <string>

namespace specfold::journal {

inline constexpr const char* path_variable = "SPECFOLD_JOURNAL";

/// Whether commands and compilations are wanted too, and not only faults.
bool is_profiling();

/// Trouble with the file is no error: nobody may be left to read it.
void write_fields(std::string_view kind, std::span<const std::string> fields);

template <class... Fields> void write(std::string_view kind, const Fields&... fields) {
  write_fields(kind, std::array{fmt::format("{}", fields)...});
}

} // namespace specfold::journal
