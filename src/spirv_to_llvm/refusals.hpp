#pragma once

#include "spirv/module.hpp"

namespace specfold::spirv_to_llvm {

// Both throw `errc::kernel_not_supported`. A feature is named as in "it uses pipes".
[[noreturn]] void refuse(std::string_view feature);
[[noreturn]] void refuse(spv::Op opcode);

} // namespace specfold::spirv_to_llvm
