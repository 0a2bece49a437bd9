#pragma once

#include "frontend/unit.hpp"
#include "specfold/source.hpp"

#include <filesystem>

namespace specfold::frontend {

struct Loaded {
  std::vector<Unit> units;
  std::string log; ///< The OpenCL C compiler's.
};

/// `.spv` (with the `.prop` beside it, if any), `.spvasm`, `.cl`, `.bc`, `.ll` or `.table`.
Loaded load_file(const std::filesystem::path& path, const SourceOptions& options);
/// SPIR-V or LLVM bitcode.
Loaded load_binary(std::span<const std::byte> bytes);
/// Throws `errc::build` with the compiler's log, or `errc::invalid` for a bad option.
Loaded load_opencl_source(std::string_view source, const SourceOptions& options);

} // namespace specfold::frontend
