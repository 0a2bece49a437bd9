#pragma once

#include "frontend/unit.hpp"

#include <filesystem>

namespace specfold::frontend {

/// LLVM IR, or SPIR-V with the `.prop` of the same stem if there is one.
std::vector<Unit> load_code(std::span<const std::byte> contents, const std::filesystem::path& path);

/// The units that a table lists, without the copies that have their defaults built in.
std::vector<Unit> load_table(std::string_view text, const std::filesystem::path& path);

} // namespace specfold::frontend
