#pragma once

#include "spirv/module.hpp"

#include <map>
#include <set>

namespace specfold::spirv {

/// Changes to what a module says of its code. Kernels and symbols go by name.
struct Amendments {
  std::vector<std::string> strings{};
  /// Each is an execution mode and its literals. A kernel that has the mode keeps its own.
  std::multimap<std::string, std::vector<Word>, std::less<>> modes{};
  /// Exports that other modules may define too.
  std::set<std::string, std::less<>> weak_symbols{};
  std::set<std::string, std::less<>> dropped_kernels{};
  std::set<spv::ExecutionMode> dropped_modes{}; ///< Of all kernels.
};

Module amend(const Module& module, const Amendments& amendments);

} // namespace specfold::spirv
