#pragma once

#include "frontend/unit.hpp"
#include "llvm_to_spirv/emit.hpp"

namespace specfold::frontend {

struct Inspection;

/// The SPIR-V of what clang makes of OpenCL C for `spir64`.
llvm_to_spirv::Emitted emit_opencl_c(std::span<const std::byte> bitcode, std::string_view name,
                                     bool linkable, bool approximate_division,
                                     const Inspection& inspection);

/// A unit that says why its kernel has no SPIR-V form, when the kernel is needed.
Unit refused_unit(const llvm_to_spirv::Refusal& refusal);

} // namespace specfold::frontend
