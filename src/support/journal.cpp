#include "support/journal.hpp"

#include "support/diagnostics.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <tuple>

namespace specfold::journal {

bool is_profiling() {
  return std::getenv(path_variable) != nullptr && Diagnostics::from_environment().profiles;
}

void write_fields(std::string_view kind, std::span<const std::string> fields) {
  const char* path = std::getenv(path_variable);
  if (path == nullptr) return;
  std::string line = fmt::format("{}\t{}", kind, getpid());
  for (const std::string& field : fields) {
    line += '\t';
    for (const char letter : field) {
      if (letter == '\t' || letter == '\n' || letter == '\\') line += '\\';
      line += letter == '\t' ? 't' : letter == '\n' ? 'n' : letter;
    }
  }
  line += '\n';

  // One write, so that the lines of threads and processes do not mix.
  const int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  std::ignore = ::write(file, line.data(), line.size());
  close(file);
}

} // namespace specfold::journal
