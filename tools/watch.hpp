#pragma once

#include <filesystem>
#include <functional>

namespace specfold::tools {

/// What `specfold exec` is to report when its command has ended.
struct Watch {
  bool checks = false;
  bool profiles = false;
  std::filesystem::path trace{};

  bool is_needed() const { return checks || profiles || !trace.empty(); }

  /// Calls `become_command` in a child, whose status it gives if it returns. The result is the
  /// command's status, or 1 if that is 0 and a check has found a fault.
  int run(const std::function<int()>& become_command) const;
};

} // namespace specfold::tools
