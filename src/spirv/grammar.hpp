#pragma once

#include "spirv/module.hpp"

namespace specfold::spirv {

constexpr std::size_t header_words = 5;

/// The operands of an instruction, a letter each: `i` is an ID, `l` a literal word, `s` a string
/// and `m` a memory-access mask with its parameters. Any words left over are literals.
struct Syntax {
  Word code = 0;
  std::string_view name;
  bool has_type = false;
  bool has_result = false;
  std::string_view required;
  std::string_view optional;
  std::string_view repeated;
};

/// Both return null for an instruction that the grammar lacks.
const Syntax* find_syntax(spv::Op opcode) noexcept;
const Syntax* find_opencl_syntax(Word instruction) noexcept;
/// By name, as in "OpIAdd" and "fmax".
const Syntax* find_syntax(std::string_view name) noexcept;
const Syntax* find_opencl_syntax(std::string_view name) noexcept;

/// Each is empty for a value that the grammar lacks.
std::string_view name_of(spv::Capability capability) noexcept;
std::string_view name_of(spv::Decoration decoration) noexcept;
std::string_view name_of(spv::ExecutionMode mode) noexcept;
bool is_known_extension(std::string_view name) noexcept;

/// `words` are those after the first. An instruction that the grammar lacks has only operands.
Instruction decode(spv::Op opcode, std::span<const Word> words);

/// Replaces `positions` with the indices of the operands that are IDs; the result type is not an
/// operand. Throws `errc::invalid` when the instruction is too short.
void find_id_operands(const Module& module, const Instruction& instruction,
                      std::vector<std::uint32_t>& positions);

/// The number of words that `text` takes as a literal string.
constexpr std::size_t string_words(std::string_view text) { return (text.size() / 4) + 1; }

/// Whether `instruction` is an `OpExtInst` of the OpenCL.std set.
bool is_opencl_instruction(const Module& module, const Instruction& instruction);

} // namespace specfold::spirv
