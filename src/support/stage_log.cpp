#include "support/stage_log.hpp"

#include "support/fail.hpp"
#include "support/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cctype>
#include <cstdlib>

namespace specfold {
namespace {

std::string_view dump_folder() {
  const char* folder = std::getenv("SPECFOLD_DUMP");
  return folder != nullptr ? folder : "";
}

} // namespace

bool is_dumping() { return !dump_folder().empty(); }

StageLog::StageLog(std::string_view kernel_name) {
  const std::string_view folder = dump_folder();
  if (folder.empty()) return;

  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(errc::invalid, "SPECFOLD_DUMP: cannot create '{}': {}", folder, error.message());

  // A kernel's name is any text, and must not steer the file elsewhere.
  std::string stem(kernel_name.substr(0, 100));
  std::ranges::replace_if(stem, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
  static std::atomic<unsigned> serial;
  prefix_ = std::filesystem::path(folder) / fmt::format("{}.{}-{}", stem, getpid(), serial++);
}

void StageLog::write(std::string_view stage, std::string_view contents) {
  if (!enabled()) return;
  write_file(fmt::format("{}.{:02}-{}", prefix_.string(), next_stage_++, stage),
             as_bytes(contents));
}

} // namespace specfold
