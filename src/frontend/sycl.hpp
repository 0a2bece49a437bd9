#pragma once

#include "image/image.hpp"

#include <filesystem>

namespace specfold::frontend {

/// LLVM IR, or SPIR-V with the `.prop` of the same stem if there is one.
std::vector<image::Image> load_code(std::span<const std::byte> contents,
                                    const std::filesystem::path& path);

/// The images that a table lists, without the copies that have their defaults built in.
std::vector<image::Image> load_table(std::string_view text, const std::filesystem::path& path);

} // namespace specfold::frontend
