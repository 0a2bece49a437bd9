#pragma once

#include "spirv/module.hpp"

#include <cstdint>
#include <vector>

namespace specfold::spirv {

/// What a kernel's author promised of its pointer arguments.
struct PointerAlignments {
  /// For each parameter, the alignment of the type that it points to; 1 for any other parameter.
  std::vector<std::uint32_t> declared;
  /// The kernel turns pointers into integers, whose low bits its compiler may have taken for zeros.
  bool built_in = false;
};

PointerAlignments pointer_alignments(const Module& module, const EntryPoint& kernel);

} // namespace specfold::spirv
