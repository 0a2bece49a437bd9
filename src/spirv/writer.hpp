#pragma once

#include "spirv/module.hpp"

#include <functional>

namespace specfold::spirv {

/// Collects the words of a module, or of a part of one.
class Writer {
public:
  void add(spv::Op opcode, std::span<const Word> words);
  void add(spv::Op opcode, std::initializer_list<Word> words) { add(opcode, std::span(words)); }
  void add(const Instruction& instruction);
  void add(const Writer& part);
  /// An instruction with a literal string between `before` and `after`.
  void add(spv::Op opcode, std::initializer_list<Word> before, std::string_view text,
           std::span<const Word> after = {});
  /// A bool, integer or float constant; a specialization constant if `open`.
  void add_scalar(const Instruction& type, Id result, std::uint64_t bits, bool open = false);

  /// Puts a header with `like`'s version in front of the words.
  Module finish(const Module& like, Id bound) const;
  Module finish(Word version, Id bound, Word generator = 0) const;

private:
  std::vector<Word> words_;
};

/// Visits all of a module in the order of its words, debug information included.
void for_each_instruction(const Module& module,
                          const std::function<void(const Instruction&)>& visit);

} // namespace specfold::spirv
