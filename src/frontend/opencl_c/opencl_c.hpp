#pragma once

#include "frontend/frontend.hpp"

namespace specfold::frontend {

/// Takes the result from the disk cache if it can. `path` is where `source` was read, or empty.
Loaded compile_opencl_c(std::string_view source, const std::filesystem::path& path,
                        const SourceOptions& options);

} // namespace specfold::frontend
