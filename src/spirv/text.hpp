#pragma once

#include "spirv/module.hpp"

namespace specfold::spirv {

/// Takes the version from a "; Version: 1.N" line, as disassemblers write it, and otherwise makes
/// SPIR-V 1.2, or the first version that has all of the text's instructions. Throws `errc::invalid`
/// with the line and the cause.
Module assemble(std::string_view text);

std::string disassemble(std::span<const Word> words);

} // namespace specfold::spirv
