#pragma once

#include "frontend/ir/input.hpp"

#include <filesystem>

namespace specfold::frontend {

/// As `with_module`, for IR that DPC++ may have made: it also checks the reads of constants, and
/// refuses the features that specfold lacks.
void with_sycl_module(std::span<const std::byte> bytes, std::string_view name,
                      const std::function<void(llvm::Module&)>& work);

/// Adds the functions of DPC++'s fallback libraries that `module` calls and lacks.
void link_device_library(llvm::Module& module, const std::filesystem::path& folder);

} // namespace specfold::frontend
