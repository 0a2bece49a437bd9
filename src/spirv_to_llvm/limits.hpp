#pragma once

#include <cstdint>

/// Past these, a kernel is refused before LLVM works on it. docs/limits.md lists them.
namespace specfold::spirv_to_llvm::limits {

/// SPIR-V instructions read plus LLVM instructions written, with every call inlined.
constexpr std::uint64_t inlined_size = 1U << 20;
/// Of calls within calls, and of constant expressions within constant expressions.
constexpr unsigned depth = 255;

/// The members of a type at every level, where an array counts as one element.
constexpr std::uint64_t type_members = 1U << 16;
/// The members and elements of a struct or array that an instruction yields as a value.
constexpr std::uint64_t value_elements = 1U << 14;

// Of all the variables of one kind that a kernel uses. A device may allow less.
constexpr std::uint64_t private_bytes = 1U << 24;
constexpr std::uint64_t local_bytes = 1U << 26;
constexpr std::uint64_t constant_bytes = 1U << 26;

} // namespace specfold::spirv_to_llvm::limits
