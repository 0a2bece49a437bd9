#pragma once

#include "specfold/error.hpp"
#include "specfold/reflection.hpp"
#include "spirv/module.hpp"

#include <memory>

namespace specfold::frontend {

/// OpenCL C with its headers and options, as they were when it was compiled.
struct Source;

/// Starts the name of a kernel that the front end made, and that a bundle does not list.
constexpr std::string_view hidden_kernel_prefix = "__specfold_call_";

/// A SPIR-V module and its table of constants. Whatever form it came in, each leaf of each constant
/// is one SpecId of `module`, and the kernels take no buffer of emulated constants.
struct Unit {
  spirv::Module module;            ///< Empty after a refusal, so read it through `code()`.
  std::vector<KernelInfo> kernels; ///< In the order of `module.entry_points()`.
  /// Constants of two units are the same one when their raw names are equal and not empty.
  std::vector<ConstantInfo> constants;
  bool was_emulated = false;
  std::optional<Error> refusal{};         ///< Why its one kernel, or an export, has no SPIR-V form.
  std::shared_ptr<const Source> source{}; ///< Null if the code came in another form.

  /// Throws the refusal, so call it only for a kernel that is needed.
  const spirv::Module& code() const;
  /// Equal for units of the same code.
  std::span<const std::byte> identity() const noexcept;
};

/// For a module that comes without a property file.
Unit make_unit(spirv::Module module);

} // namespace specfold::frontend
