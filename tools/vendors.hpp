#pragma once

// An OpenCL loader finds its drivers in a vendors folder, where each .icd file names one library.

#include <filesystem>
#include <string>
#include <vector>

namespace specfold::tools {

inline constexpr const char* system_vendors_folder = "/etc/OpenCL/vendors";

/// The driver that came with this program, as an absolute path.
std::filesystem::path driver_library();
/// Also true of the drivers of other installations.
bool is_specfold_driver(const std::filesystem::path& library);

/// Empty if the file cannot be read.
std::string registered_library(const std::filesystem::path& icd_file);
/// In the order of their names. A missing folder has none.
std::vector<std::filesystem::path> icd_files(const std::filesystem::path& folder);
std::vector<std::string> registered_libraries(const std::filesystem::path& folder);
void register_library(const std::filesystem::path& icd_file, const std::string& library);

/// What conda's loader reads in place of the system's folder; empty outside conda.
std::filesystem::path conda_vendors_folder();
/// What the loader in PyOpenCL's wheel reads as well, for each such wheel in this environment.
std::vector<std::filesystem::path> pyopencl_vendors_folders();

/// Empty if the variable is not set.
std::string environment_variable(const char* name);

} // namespace specfold::tools
