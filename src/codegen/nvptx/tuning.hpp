#pragma once

// The numbers that the NVPTX code generator and the CUDA back end choose for speed. No result
// depends on any of them.

namespace specfold::codegen::nvptx::tuning {

// Registers

/// These get 64 registers each. Every GPU since compute capability 7.0 can hold that many.
inline constexpr unsigned resident_threads = 1024;

} // namespace specfold::codegen::nvptx::tuning
