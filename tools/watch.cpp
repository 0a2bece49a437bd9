#include "watch.hpp"

#include "journal.hpp"
#include "support/diagnostics.hpp"
#include "support/files.hpp"
#include "support/journal.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

namespace specfold::tools {
namespace {

constexpr int fault_status = 1;
constexpr int first_signal_status = 128; // As a shell has it.

[[noreturn]] void fail_on_errno(std::string_view action) {
  fail(errc::runtime, "cannot {}: {}", action, std::generic_category().message(errno));
}

struct JournalFile {
  JournalFile() {
    const int file = mkstemp(path.data());
    if (file < 0) fail_on_errno(fmt::format("create '{}'", path));
    close(file);
  }
  JournalFile(const JournalFile&) = delete;
  JournalFile& operator=(const JournalFile&) = delete;
  ~JournalFile() { unlink(path.c_str()); }

  std::string path =
      std::filesystem::absolute(std::filesystem::temp_directory_path()) / "specfold-journal-XXXXXX";
};

/// A signal that would end us goes to the child, so that we live to report.
int run_child(const std::function<int()>& become_command) {
  sigset_t awaited;
  sigset_t before;
  sigemptyset(&awaited);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM}) sigaddset(&awaited, signal);
  std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &awaited, &before);
  const pid_t child = fork();
  if (child < 0) fail_on_errno("start the command");
  if (child == 0) {
    sigprocmask(SIG_SETMASK, &before, nullptr);
    _exit(become_command());
  }

  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t sent{};
    const int signal = sigwaitinfo(&awaited, &sent);
    // A terminal has sent its own to the child too.
    if (signal > 0 && signal != SIGCHLD && sent.si_code != SI_KERNEL) kill(child, signal);
  }
  sigprocmask(SIG_SETMASK, &before, nullptr);
  return WIFSIGNALED(status) ? first_signal_status + WTERMSIG(status) : WEXITSTATUS(status);
}

} // namespace

int Watch::run(const std::function<int()>& become_command) const {
  // A path that cannot be written should not cost a whole run.
  if (!trace.empty()) write_file(trace, as_bytes(to_trace({})));
  const JournalFile file;
  setenv(journal::path_variable, file.path.c_str(), 1);
  if (profiles || !trace.empty()) setenv(Diagnostics::profile_variable, "1", 1);
  const int status = run_child(become_command);

  const Journal journal = Journal::read(file.path);
  if (profiles) print_profile(journal);
  print_faults(journal);
  if (!trace.empty()) write_file(trace, as_bytes(to_trace(journal)));
  return status == 0 && !journal.faults.empty() ? fault_status : status;
}

} // namespace specfold::tools
