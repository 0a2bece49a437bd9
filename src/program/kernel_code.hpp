#pragma once

#include "cache/key.hpp"
#include "program/program.hpp"
#include "spirv/images.hpp"
#include "spirv/reflect.hpp"

namespace specfold::program {

/// All that decides a kernel's code, but for the device and the launch.
struct KernelSource {
  std::shared_ptr<const SharedUnit> unit;
  std::size_t index = 0;
  spirv::SpecValues values;
  BuildOptions options;
  /// The launch that initializes the variables. Any other launch of an initializer does nothing.
  bool initializes = false;
  bool is_for_pieces = false; ///< See spirv/pieces.hpp.
  spirv::ImageFacts images{};
};

/// One kernel's part of its unit, with the constants frozen.
struct KernelCode {
  explicit KernelCode(const KernelSource& source);

  /// It needs the program-scope variables, whose address is a hidden last parameter.
  bool has_variables;
  spirv::Module module;
  cache::Key digest; ///< Of `module`, which holds only the values that the kernel reads.
  KernelInfo info;   ///< Its sizes may differ from the unit's, which go by the defaults.
  spirv::KernelTraits traits;
  spirv::ImageBindings bindings;
  Checks checks;              ///< With any, `info` ends in `CheckParameters`.
  std::size_t own_parameters; ///< Those of `module`.
};

} // namespace specfold::program
