#include "commands.hpp"
#include "support/fail.hpp"

#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace specfold::tools {

int tune_command(std::span<char* const> arguments) {
  // Keeps a module in the current folder from standing in for the package.
  setenv("PYTHONSAFEPATH", "1", 0);
  std::vector<const char*> command{"python3", "-m", "specfold.tuning"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  command.push_back(nullptr);
  execvp(command[0], const_cast<char* const*>(command.data()));
  fail(errc::runtime, "tuning needs python3 with the specfold package: {}",
       std::generic_category().message(errno));
}

} // namespace specfold::tools
