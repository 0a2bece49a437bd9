#pragma once

#include "spirv/module.hpp"

#include <optional>
#include <unordered_map>

namespace specfold::spirv {

struct Module::Contents {
  static constexpr std::uint32_t undefined = ~0U;

  std::vector<Word> words;
  /// The preamble, the globals and then the functions.
  std::vector<Instruction> instructions;
  std::size_t first_global = 0;
  std::size_t first_function = 0;
  std::vector<std::uint32_t> index_of_id; ///< Into `instructions`.
  std::vector<Function> functions;
  std::unordered_map<Id, std::size_t> function_of_id;
  std::vector<EntryPoint> entry_points;
  std::unordered_map<Id, std::string_view> names;
  std::unordered_map<Id, std::vector<Decoration>> decorations;
  std::unordered_map<Id, std::vector<MemberDecoration>> member_decorations;
  std::vector<Instruction> strings;
  /// An instruction that the grammar lacks may define any ID that seems undefined.
  std::optional<spv::Op> unknown_opcode;
};

} // namespace specfold::spirv
