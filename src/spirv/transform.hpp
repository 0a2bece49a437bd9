#pragma once

#include "spirv/module.hpp"

#include <map>

namespace specfold::spirv {

/// The bits of each constant that is set, by SpecId.
using SpecValues = std::map<std::uint32_t, std::uint64_t>;

/// A module of `kernel` and all that it reaches, and nothing else. IDs are renumbered, so that the
/// words, like the time taken, do not depend on the kernel's neighbours. Throws
/// `errc::kernel_not_supported` for an instruction whose operands are unknown.
Module extract_kernel(const Module& module, const EntryPoint& kernel);
Module extract_kernels(const Module& module, std::span<const EntryPoint> kernels);

/// Makes volatile each access through a pointer that derives from one with the `Volatile`
/// decoration, so that later stages need look only at accesses. IDs stay as they are.
Module spread_volatility(const Module& module);

/// A module of one kernel that takes the same parameters and does nothing.
Module without_body(const Module& module);

/// Makes every specialization constant an ordinary one: those in `values` take that value and the
/// others keep their own default. Expressions of constants are folded, except those that involve an
/// address. Throws `errc::invalid` for an array whose length becomes zero or negative.
Module freeze(const Module& module, const SpecValues& values);

/// Makes `values` the defaults and leaves the constants open.
Module set_defaults(const Module& module, const SpecValues& values);

/// <specfold/constant.h> makes one such function for each constant; it returns the constant.
constexpr std::string_view constant_marker_prefix = "__specfold_constant_";

/// Gives an `OpName` to each constant that was declared through <specfold/constant.h>.
Module name_constants(const Module& module);

} // namespace specfold::spirv
