#pragma once

// main.cpp fills these options from the command line, and each command has a file of its own.

#include "specfold/bundle.hpp"

#include <stdexcept>

namespace specfold::tools {

/// A mistake in the command line itself, which gives exit status 2.
struct UsageError : std::runtime_error {
  using runtime_error::runtime_error;
};

struct Input {
  std::string path;
  std::vector<std::string> settings; ///< Each is NAME=VALUE.
  std::vector<std::string> macros;
  std::vector<std::string> include_folders;
  std::vector<std::string> compiler_options;

  /// Prints the compiler's log to stderr.
  InputBundle load() const;
};

/// `name`, or where that is empty, the raw name of the bundle's only kernel.
std::string choose_kernel(const InputBundle& bundle, const std::string& name);

struct Options {
  Input input;
  bool json = false;
  std::string output;
  std::string kernel;
  std::string device;
  std::string target = "cpu";
  std::string emit;
  std::string global_size;
  std::string local_size;
  std::string offset;
  unsigned vector_width = 0;
  std::vector<std::string> arguments;
  std::string action = "show";
  std::string vendors_folder;
  bool system = false;
};

void cache_command(const Options& options);
void compile_command(const Options& options);
void devices_command(const Options& options);
void driver_command(const Options& options);
void inspect_command(const Options& options);
void run_command(const Options& options);
void specialize_command(const Options& options);
void split_command(const Options& options);

/// These parse their own arguments, which follow the command's name, and return the exit status.
int exec_command(std::span<char* const> arguments);
int post_link_command(std::span<char* const> arguments);
int tune_command(std::span<char* const> arguments);

} // namespace specfold::tools
