#pragma once

#include <filesystem>
#include <string_view>

namespace specfold {

/// Whether `SPECFOLD_DUMP` names a folder.
bool is_dumping();

/// Writes each stage of one compilation to the folder that `SPECFOLD_DUMP` names.
class StageLog {
public:
  explicit StageLog(std::string_view kernel_name);

  bool enabled() const noexcept { return !prefix_.empty(); }

  /// `stage` ends with the file's extension, as in "vectorize.ll".
  void write(std::string_view stage, std::string_view contents);

private:
  std::filesystem::path prefix_;
  unsigned next_stage_ = 0;
};

} // namespace specfold
