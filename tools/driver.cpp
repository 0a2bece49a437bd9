#include "commands.hpp"
#include "output.hpp"
#include "support/fail.hpp"
#include "vendors.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>
#include <sys/stat.h>

namespace specfold::tools {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> registration_files(const Options& options) {
  std::vector<fs::path> places;
  if (!options.vendors_folder.empty()) {
    places.emplace_back(options.vendors_folder);
  } else if (!options.system) {
    places = pyopencl_vendors_folders();
    if (fs::path conda = conda_vendors_folder(); !conda.empty()) places.push_back(std::move(conda));
  }
  if (places.empty()) places.emplace_back(system_vendors_folder);
  for (fs::path& place : places) place /= "specfold.icd";
  return places;
}

bool is_absent(const fs::path& file) { return !fs::exists(fs::symlink_status(file)); }

/// Whether `install` could have written it: a plain file whose only line names our driver.
bool is_our_registration(const fs::path& file) {
  if (!fs::is_regular_file(fs::symlink_status(file))) return false;
  const std::string library = registered_library(file);
  return is_specfold_driver(library) && fs::file_size(file) <= library.size() + 1;
}

/// Comes before any change, so that a refusal leaves every folder as it was.
void refuse_foreign_files(const std::vector<fs::path>& files) {
  for (const fs::path& file : files)
    if (!is_absent(file) && !is_our_registration(file))
      fail(errc::invalid, "'{}' was not written by specfold, so it stays as it is", file.string());
}

void install_registration(const fs::path& file) {
  const fs::path library = driver_library();
  umask(S_IWGRP | S_IWOTH); // Every user's programs read what this creates.
  std::error_code error;
  fs::create_directories(file.parent_path(), error);
  if (error)
    fail(errc::invalid, "cannot create '{}': {}", file.parent_path().string(), error.message());
  register_library(file, library);
}

void remove_registration(const fs::path& file) {
  std::error_code error;
  fs::remove(file, error);
  if (error) fail(errc::invalid, "cannot remove '{}': {}", file.string(), error.message());
}

} // namespace

void driver_command(const Options& options) {
  if (options.action == "path") {
    const std::string library = driver_library();
    return options.json ? print_json({{"path", library}}) : fmt::print("{}\n", library);
  }

  const bool installing = options.action == "install";
  std::vector<fs::path> files = registration_files(options);
  refuse_foreign_files(files);
  if (!installing) std::erase_if(files, is_absent);
  for (const fs::path& file : files) {
    (installing ? install_registration : remove_registration)(file);
    if (!options.json) fmt::print("{} {}\n", installing ? "Wrote" : "Removed", file.string());
  }
  if (options.json)
    print_json({{"files", std::vector<std::string>(files.begin(), files.end())}});
  else if (files.empty())
    fmt::print("The driver was not registered.\n");
}

} // namespace specfold::tools
