#pragma once

#include "frontend/sycl/properties.hpp"
#include "frontend/unit.hpp"
#include "llvm_to_spirv/emit.hpp"

namespace specfold::frontend {

bool is_bitcode(std::span<const std::byte> bytes);

/// The units of LLVM bitcode or text, from before post-link or after. A kernel that has no SPIR-V
/// form gets a unit of its own, which says why when the kernel is needed.
std::vector<Unit> load_ir(std::span<const std::byte> bytes, std::string_view name,
                          const Properties* properties);

/// The SPIR-V of what clang makes of OpenCL C for `spir64`.
llvm_to_spirv::Emitted emit_opencl_c(std::span<const std::byte> bitcode, std::string_view name);

/// A unit that says why its kernel has no SPIR-V form, when the kernel is needed.
Unit refused_unit(const llvm_to_spirv::Refusal& refusal);

} // namespace specfold::frontend
