#pragma once

#include "cache/key.hpp"
#include "frontend/opencl_c/run_clang.hpp"
#include "llvm_to_spirv/emit.hpp"

#include <optional>

namespace specfold::frontend {

struct CompiledSource {
  llvm_to_spirv::Emitted code;
  std::string log;
  std::set<std::string>
      paths; ///< Where the compiler looked for files, whether it found any or not.
};

/// Where a compiler looks for files is only known once it has run. So one entry of the disk cache,
/// under the key of the job, lists the paths, and another, under a key that adds what lies at each,
/// is the result.
class SourceCache {
public:
  SourceCache(const std::filesystem::path& compiler, SourceJob& job, const ClangOptions& options);

  std::optional<CompiledSource> find();
  /// Does nothing for a source that reads the clock.
  void store(const CompiledSource& compiled);

private:
  cache::Key result_key(const std::set<std::string>& paths);

  SourceJob& job_;
  cache::Key job_key_;
};

} // namespace specfold::frontend
