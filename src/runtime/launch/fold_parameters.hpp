#pragma once

#include "specfold/bundle.hpp"
#include "spirv/module.hpp"

namespace specfold::runtime {

/// Throws `errc::invalid` unless each of `folded_parameters` is a number that some kernel takes.
void check_folded_parameters(const BuildOptions& options, std::span<const KernelInfo> kernels);

/// The positions of the parameters of `kernel` that are to be folded, in ascending order.
std::vector<std::size_t> folded_positions(const BuildOptions& options, const KernelInfo& kernel);

/// `module` has one kernel, which keeps its signature but reads `bits[i]` in place of the
/// parameter at `positions[i]`.
spirv::Module fold_parameters(const spirv::Module& module, std::span<const std::size_t> positions,
                              std::span<const std::uint64_t> bits);

} // namespace specfold::runtime
