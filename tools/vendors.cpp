#include "vendors.hpp"

#include "specfold/cache.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <set>

namespace specfold::tools {
namespace {

namespace fs = std::filesystem;

constexpr const char* driver_file_name = "libspecfold_opencl.so";

fs::path library_folder() {
  Dl_info library{};
  dladdr(reinterpret_cast<void*>(&disk_cache_info), &library);
  return fs::canonical(library.dli_fname).parent_path();
}

std::set<fs::path> folder_entries(const fs::path& folder) {
  std::error_code missing;
  return {fs::directory_iterator(folder, missing), fs::directory_iterator()};
}

} // namespace

fs::path driver_library() {
  fs::path library = library_folder() / driver_file_name;
  if (!fs::exists(library))
    fail(errc::invalid, "the OpenCL driver is missing: there is no '{}'", library.string());
  return library;
}

bool is_specfold_driver(const fs::path& library) { return library.filename() == driver_file_name; }

std::string registered_library(const fs::path& icd_file) {
  std::string library;
  std::getline(std::ifstream(icd_file), library);
  return library;
}

std::vector<fs::path> icd_files(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const fs::path& file : folder_entries(folder))
    if (file.extension() == ".icd") files.push_back(file);
  return files;
}

std::vector<std::string> registered_libraries(const fs::path& folder) {
  std::vector<std::string> libraries;
  for (const fs::path& file : icd_files(folder))
    if (std::string library = registered_library(file); !library.empty())
      libraries.push_back(std::move(library));
  return libraries;
}

void register_library(const fs::path& icd_file, const std::string& library) {
  if (library.find('\n') != std::string::npos)
    fail(errc::invalid, "an .icd file cannot name '{}', which has a line break", library);
  write_file(icd_file, as_bytes(library + '\n'));
}

fs::path conda_vendors_folder() {
  const fs::path prefix = environment_variable("CONDA_PREFIX");
  return prefix.empty() ? prefix : prefix / "etc/OpenCL/vendors";
}

std::vector<fs::path> pyopencl_vendors_folders() {
  // In a wheel the libraries lie in site-packages/specfold/lib.
  std::set<fs::path> sites{library_folder().parent_path().parent_path()};
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    if (const fs::path prefix = environment_variable(variable); !prefix.empty())
      for (const fs::path& python : folder_entries(prefix / "lib"))
        sites.insert(python / "site-packages");

  std::set<fs::path> folders;
  for (const fs::path& site : sites) {
    std::error_code missing;
    if (fs::path folder = fs::canonical(site / "pyopencl/.libs", missing); !missing)
      folders.insert(std::move(folder));
  }
  return {folders.begin(), folders.end()};
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

} // namespace specfold::tools
