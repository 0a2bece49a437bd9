// Khronos's loader and ocl-icd share one setting, a folder of .icd files in OCL_ICD_VENDORS. This
// writes such a folder and becomes the command, so the exit status and the signals are its own,
// unless there is to be a report at the end.

#include "commands.hpp"
#include "support/diagnostics.hpp"
#include "support/fail.hpp"
#include "vendors.hpp"
#include "watch.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <map>
#include <set>
#include <system_error>
#include <utility>

namespace specfold::tools {
namespace {

namespace fs = std::filesystem;

// As a shell has them.
constexpr int not_executable_status = 126;
constexpr int not_found_status = 127;

constexpr const char* exec_help = R"(Run an OpenCL program on specfold
Usage: specfold exec [OPTION...] [--] COMMAND [ARGUMENT...]

Options:
  -h,--help       Print this help message and exit
  --also          Keep the other OpenCL platforms
  --check[=WHAT]  Look for faults in kernels, and fail if there are any: bounds, races or all
  -g              Build kernels for a debugger
  -g1             Tell debuggers and profilers the lines of optimized kernels
  --profile       End with a table of the kernels' times
  --trace FILE    Write a timeline that Perfetto opens
)";

/// The drivers that a loader would have read from .icd files, had we not stepped in.
std::vector<std::string> drivers_in_effect() {
  const fs::path chosen = environment_variable("OCL_ICD_VENDORS");
  const fs::path moved = environment_variable("OPENCL_VENDOR_PATH");
  if (fs::is_directory(chosen)) return registered_libraries(chosen);
  if (!chosen.empty() && chosen.extension() != ".icd") return {chosen};

  // Which loader the command uses, conda's or the system's, cannot be known. Each may have a
  // version of one driver, and two of PoCL corrupt the heap, so a name counts only once.
  std::map<fs::path, fs::path> files;
  for (const fs::path& folder :
       moved.empty() ? std::vector<fs::path>{conda_vendors_folder(), system_vendors_folder}
                     : std::vector{moved})
    for (const fs::path& file : icd_files(folder)) files.emplace(file.filename(), file);
  if (!chosen.empty())
    return {registered_library(files.contains(chosen) ? files.at(chosen) : chosen)};
  std::vector<std::string> libraries;
  libraries.reserve(files.size());
  for (const auto& [name, file] : files) libraries.push_back(registered_library(file));
  return libraries;
}

/// Whoever can write here chooses the libraries that the command loads.
fs::path private_folder() {
  fs::path folder = fs::absolute(fs::temp_directory_path()) / fmt::format("specfold-{}", geteuid());
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST)
    fail(errc::invalid, "cannot create '{}': {}; set TMPDIR to another folder", folder.string(),
         std::generic_category().message(errno));
  struct stat status{};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0)
    fail(errc::invalid, "'{}' is not a folder that only you can write to; set TMPDIR to another",
         folder.string());
  return folder;
}

/// Nobody is left to remove the folder, so runs with the same drivers share one.
fs::path write_vendors_folder(const std::set<std::string>& libraries) {
  const std::size_t hash = std::hash<std::string>()(fmt::to_string(fmt::join(libraries, "\n")));
  fs::path folder = private_folder() / fmt::format("vendors-{:x}", hash);
  fs::create_directory(folder);
  for (int number = 0; const std::string& library : libraries)
    register_library(folder / fmt::format("{}.icd", number++), library);
  return folder;
}

void offer_beside_other_drivers(const fs::path& driver) {
  std::set<std::string> libraries{driver};
  for (const std::string& library : drivers_in_effect())
    if (!library.empty() && !is_specfold_driver(library)) libraries.insert(library);
  setenv("OCL_ICD_VENDORS", write_vendors_folder(libraries).c_str(), 1);
}

void offer_alone(const fs::path& driver) {
  const auto has_other_drivers = [](const fs::path& folder) {
    return !std::ranges::all_of(registered_libraries(folder), is_specfold_driver);
  };
  if (std::ranges::any_of(pyopencl_vendors_folders(), has_other_drivers)) {
    // PyOpenCL's loader adds its own folder to any other, but not to a library. Khronos's takes a
    // library only from the second variable.
    setenv("OCL_ICD_VENDORS", driver.c_str(), 1);
    setenv("OCL_ICD_FILENAMES", driver.c_str(), 1);
  } else {
    setenv("OCL_ICD_VENDORS", write_vendors_folder({driver}).c_str(), 1);
    unsetenv("OCL_ICD_FILENAMES");
  }
  unsetenv("OCL_ICD_DEFAULT_PLATFORM");
}

/// Returns only if it cannot.
int become(std::span<char* const> arguments) {
  std::vector<char*> command(arguments.begin(), arguments.end());
  command.push_back(nullptr);
  execvp(command[0], command.data());
  const int error = errno;
  fmt::print(stderr, "specfold: cannot run '{}': {}\n", command[0],
             std::generic_category().message(error));
  return error == ENOENT ? not_found_status : not_executable_status;
}

bool names_checks(std::string_view word) {
  return word == "bounds" || word == "races" || word == "all";
}

} // namespace

int exec_command(std::span<char* const> arguments) {
  bool also = false;
  Watch watch;
  const auto take = [&] {
    return std::string(std::exchange(arguments, arguments.subspan(1)).front());
  };
  while (!arguments.empty() && arguments.front()[0] == '-') {
    const std::string option = take();
    const std::size_t equals = option.find('=');
    const std::string name = option.substr(0, equals);
    std::string value = equals == std::string::npos ? "" : option.substr(equals + 1);
    const char* next = name == option && !arguments.empty() ? arguments.front() : "--";
    if (option == "--") break;
    if (option == "-h" || option == "--help") {
      fmt::print("{}", exec_help);
      return 0;
    }
    if (option == "--also") {
      also = true;
    } else if (name == "--check") {
      if (name == option) value = names_checks(next) ? take() : "all";
      if (!names_checks(value))
        throw UsageError(fmt::format("--check takes bounds, races or all, not '{}'", value));
      setenv(Diagnostics::checks_variable, value.c_str(), 1);
    } else if (option == "-g" || option == "-g1") {
      setenv(Diagnostics::debug_variable, option == "-g" ? "variables" : "lines", 1);
    } else if (option == "--profile") {
      watch.profiles = true;
    } else if (name == "--trace") {
      watch.trace = next[0] != '-' ? take() : value;
      if (watch.trace.empty()) throw UsageError("--trace needs a file");
    } else {
      throw UsageError(fmt::format("exec has no option '{}'", option));
    }
  }
  if (arguments.empty()) throw UsageError("exec needs a command: specfold exec -- COMMAND");
  watch.checks = Diagnostics::from_environment().checks != Checks::none;
  (also ? offer_beside_other_drivers : offer_alone)(driver_library());
  // The `sycl.conf` of Intel's DPC++ admits only Intel's OpenCL devices. An empty list admits all.
  setenv("SYCL_DEVICE_ALLOWLIST", "", /*replace=*/0);
  return watch.is_needed() ? watch.run([&] { return become(arguments); }) : become(arguments);
}

} // namespace specfold::tools
