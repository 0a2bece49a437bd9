#pragma once

#include "frontend/sycl/properties.hpp"
#include "frontend/unit.hpp"

#include <filesystem>

namespace specfold::frontend {

/// The units of LLVM bitcode or text, from before post-link or after. A kernel that has no SPIR-V
/// form gets a unit of its own, which says why when the kernel is needed.
std::vector<Unit> load_ir(std::span<const std::byte> bytes, std::string_view name,
                          const Properties* properties, bool linkable);

/// LLVM IR, or SPIR-V with the `.prop` of the same stem if there is one.
std::vector<Unit> load_code(std::span<const std::byte> contents, const std::filesystem::path& path,
                            bool linkable);

/// The units that a table lists, without the copies that have their defaults built in.
std::vector<Unit> load_table(std::string_view text, const std::filesystem::path& path,
                             bool linkable);

} // namespace specfold::frontend
