#pragma once

#include "spirv/module.hpp"

#include <optional>

namespace specfold::spirv {

/// A bool (of width 1), an integer or a float.
struct Scalar {
  std::uint64_t bits = 0; ///< Zero-extended.
  unsigned width = 0;     ///< From 1 to 64.
};

/// Applies an operation of `OpSpecConstantOp` to scalars, for a result of `width` bits. A result
/// that SPIR-V leaves undefined is zero. Nothing for any other operation or number of operands.
std::optional<std::uint64_t> evaluate(spv::Op operation, std::span<const Scalar> operands,
                                      unsigned width);

} // namespace specfold::spirv
