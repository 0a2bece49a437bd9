#pragma once

#include <cstdint>

/// Past these, a module is refused at once. docs/limits.md lists them.
namespace specfold::spirv::limits {

constexpr std::uint64_t module_bytes = std::uint64_t{1} << 29;
constexpr std::uint32_t id_bound = 1U << 24;
/// Decoration groups multiply, so this counts every decoration of every target.
constexpr std::uint32_t decorations = 1U << 22;
constexpr std::uint32_t decorations_of_one_id = 1U << 10;
/// Of types within types and of composite constants within composite constants.
constexpr std::uint32_t nesting = 255;
constexpr std::uint64_t type_bytes = std::uint64_t{1} << 40;
/// Of a value that is passed to a kernel or set as a constant.
constexpr std::uint32_t value_bytes = 1U << 16;
/// Of all the program-scope variables of a module.
constexpr std::uint64_t variable_bytes = std::uint64_t{1} << 30;
/// Of all the constants that freezing makes.
constexpr std::uint64_t folded_members = std::uint64_t{1} << 22;
/// Of the description of all kernels, and again of the lists of each constant's readers.
constexpr std::uint64_t reflection_bytes = std::uint64_t{1} << 27;
/// Of the walks from all kernels through the functions that they call to the constants they read.
constexpr std::uint64_t reflection_steps = std::uint64_t{1} << 26;

} // namespace specfold::spirv::limits
