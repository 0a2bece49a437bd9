#pragma once

#include "cache/key.hpp"
#include "frontend/frontend.hpp"
#include "support/diagnostics.hpp"

namespace specfold::frontend {

/// Takes the result from the disk cache if it can. `path` is where `source` was read, or empty.
Loaded compile_opencl_c(std::string_view source, const std::filesystem::path& path,
                        const SourceOptions& options);

/// The source's unit as `diagnostics` need it, or nothing if the one that it gave will do.
std::optional<Unit> compile_again(const Source& source, const Diagnostics& diagnostics);

/// Of the text, the headers and the options, so it outlasts changes to the compiler. Stored tuning
/// results hold it: what goes into it must not change.
cache::Key digest_of(const Source& source);

/// The module of `compile_as_released`, or nothing if the release refused the source.
std::optional<spirv::Module> released_module(const Source& source);

} // namespace specfold::frontend
