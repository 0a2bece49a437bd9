#include "frontend/opencl_c/process.hpp"

#include "support/fail.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <vector>

namespace specfold::frontend {
namespace {

namespace fs = std::filesystem;

std::string reason(int error) { return std::generic_category().message(error); }

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

/// Variables such as `CPATH` would change the output without changing the cache's key.
std::vector<char*> minimal_environment() {
  std::vector<char*> kept;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("PATH=") || text.starts_with("LD_LIBRARY_PATH=")) kept.push_back(*entry);
  }
  kept.push_back(nullptr);
  return kept;
}

} // namespace

TemporaryFolder::TemporaryFolder() {
  std::error_code error;
  std::string name = fs::temp_directory_path(error) / "specfold-XXXXXX";
  if (error || mkdtemp(name.data()) == nullptr)
    fail(errc::runtime, "cannot make a temporary folder (is TMPDIR right?): {}",
         reason(error ? error.value() : errno));
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return is_program(name) ? name : "";
  const char* variable = std::getenv("PATH");
  for (std::string_view folders = variable ? variable : "/usr/bin:/bin"; !folders.empty();) {
    const std::string_view folder = folders.substr(0, folders.find(':'));
    if (fs::path candidate = fs::path(folder) / name; is_program(candidate)) return candidate;
    folders.remove_prefix(std::min(folder.size() + 1, folders.size()));
  }
  return {};
}

bool run_program(std::span<const std::string> command, const fs::path& log) {
  std::vector<char*> arguments;
  for (const std::string& argument : command)
    arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  const std::vector<char*> environment = minimal_environment();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int error =
      posix_spawn(&child, arguments[0], &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(errc::runtime, "cannot run '{}': {}", command[0], reason(error));

  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

} // namespace specfold::frontend
