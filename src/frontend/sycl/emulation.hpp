#pragma once

#include "frontend/sycl/descriptors.hpp"
#include "spirv/module.hpp"

namespace specfold::frontend {

/// DPC++ strips all names but those that post-link gives: an emulated read is a "load" from a
/// "gep".
constexpr std::string_view emulated_load_name = "load";
constexpr std::string_view emulated_address_name = "gep";

/// Whether `name` is `stem`, or `stem` with the number that LLVM adds to tell values apart.
inline bool is_numbered(std::string_view name, std::string_view stem) {
  return name.starts_with(stem) && name.find_first_not_of("0123456789", stem.size()) == name.npos;
}

/// Turns the reads of emulated constants into specialization constants, and `constants` into their
/// native descriptions. One that is never read is left without descriptors.
spirv::Module make_constants_native(const spirv::Module& module,
                                    std::span<DescribedConstant> constants);

} // namespace specfold::frontend
