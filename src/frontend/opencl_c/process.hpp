#pragma once

#include <filesystem>
#include <span>
#include <string>

namespace specfold::frontend {

/// A private folder that is removed with all that it holds.
class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

private:
  std::filesystem::path path_;
};

/// Searches `PATH` as a shell would. Empty when there is no such program.
std::filesystem::path find_program(const std::string& name);

/// Runs `command` without a shell, writing its output and its errors to `log`. Returns false if it
/// is known to have failed: a host that ignores `SIGCHLD` hides the status.
bool run_program(std::span<const std::string> command, const std::filesystem::path& log);

} // namespace specfold::frontend
