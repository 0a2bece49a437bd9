#pragma once

#include "specfold/bundle.hpp"

namespace specfold {

/// A SPIR-V module and the raw names of its kernels.
struct SpirvModule {
  std::vector<std::string> kernels;
  Bytes binary;
};

/// The bundle's modules. Constants stay open; the values set become their defaults.
SPECFOLD_API std::vector<SpirvModule> to_spirv(const InputBundle& bundle);
/// The bundle's modules, with every constant frozen.
SPECFOLD_API std::vector<SpirvModule> specialize(const InputBundle& bundle);
/// As `to_spirv`, but one module for each kernel, holding only the constants that it reads.
/// A kernel that uses program-scope variables takes the module's initializers along.
SPECFOLD_API std::vector<SpirvModule> split(const InputBundle& bundle);

/// What `split` gave in specfold 0.1 for the kernels that came as OpenCL C. The tuning results of
/// that version know a kernel by these bytes. It compiles the sources again.
SPECFOLD_API std::vector<SpirvModule> split_as_released(const InputBundle& bundle);
/// A digest of a kernel's OpenCL C, headers, options and values set, which is the same in every
/// version of specfold. Empty if the kernel came in another form.
SPECFOLD_API std::string source_digest(const InputBundle& bundle, std::string_view kernel);

/// The code, the table of constants and the values set, for a process that has no compiler or
/// files.
SPECFOLD_API Bytes serialize(const InputBundle& bundle);
/// Throws `errc::invalid` for damaged bytes or another format version. Like a pickle, the bytes
/// must come from someone you trust.
SPECFOLD_API InputBundle deserialize(std::span<const std::byte> bytes);

SPECFOLD_API std::string disassemble(std::span<const std::byte> spirv);

enum class Emit : std::uint8_t { llvm, assembly };

struct CompileOptions {
  std::string target = "cpu"; ///< "cpu", "cpu:znver4" or "cuda:sm_90".
  Emit emit = Emit::assembly; ///< For CUDA, assembly is PTX.
  Range local{};              ///< A group size to compile in.
  BuildOptions build{};
};

/// Compiles one kernel to text. Needs no device.
SPECFOLD_API std::string compile(const InputBundle& bundle, std::string_view kernel,
                                 const CompileOptions& options);

} // namespace specfold
