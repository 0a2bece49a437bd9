#include "spirv/writer.hpp"

#include "spirv/grammar.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::spirv {
namespace {

Word first_word(spv::Op opcode, std::size_t more_words) {
  if (more_words >= spv::OpCodeMask)
    fail(errc::invalid, "{} would have more operands than SPIR-V allows", to_string(opcode));
  return static_cast<Word>((more_words + 1) << spv::WordCountShift) | static_cast<Word>(opcode);
}

} // namespace

void Writer::add(spv::Op opcode, std::span<const Word> words) {
  add(Instruction{.opcode = opcode, .operands = words});
}

void Writer::add(const Instruction& instruction) {
  const std::size_t start = words_.size();
  words_.push_back(0);
  if (instruction.type != 0) words_.push_back(instruction.type);
  if (instruction.result != 0) words_.push_back(instruction.result);
  words_.insert(words_.end(), instruction.operands.begin(), instruction.operands.end());
  words_[start] = first_word(instruction.opcode, words_.size() - start - 1);
}

void Writer::add(const Writer& part) {
  words_.insert(words_.end(), part.words_.begin(), part.words_.end());
}

void Writer::add(spv::Op opcode, std::initializer_list<Word> before, std::string_view text,
                 std::span<const Word> after) {
  std::vector<Word> words(before);
  words.resize(before.size() + string_words(text));
  std::ranges::copy(text, reinterpret_cast<char*>(&words[before.size()]));
  words.insert(words.end(), after.begin(), after.end());
  add(opcode, words);
}

void Writer::add_scalar(const Instruction& type, Id result, std::uint64_t bits, bool open) {
  using enum spv::Op;
  if (type.opcode == OpTypeBool) {
    if (open)
      add(bits != 0 ? OpSpecConstantTrue : OpSpecConstantFalse, {type.result, result});
    else
      add(bits != 0 ? OpConstantTrue : OpConstantFalse, {type.result, result});
    return;
  }
  const Word width = type.operand(0);
  if (width < 32) bits &= (1U << width) - 1;
  const std::array words{type.result, result, static_cast<Word>(bits),
                         static_cast<Word>(bits >> 32)};
  add(open ? OpSpecConstant : OpConstant, std::span(words).first(width > 32 ? 4 : 3));
}

Module Writer::finish(const Module& like, Id bound) const {
  // Drivers work around the faults of a compiler that they know by the generator word.
  return finish(like.version(), bound, like.words()[2]);
}

Module Writer::finish(Word version, Id bound, Word generator) const {
  std::vector<Word> words{spv::MagicNumber, version, generator, bound, 0};
  words.insert(words.end(), words_.begin(), words_.end());
  return Module::parse(std::move(words));
}

void for_each_instruction(const Module& module,
                          const std::function<void(const Instruction&)>& visit) {
  for (std::span<const Word> rest = module.words().subspan(header_words); !rest.empty();) {
    const std::size_t count = rest[0] >> spv::WordCountShift;
    visit(decode(static_cast<spv::Op>(rest[0] & spv::OpCodeMask), rest.subspan(1, count - 1)));
    rest = rest.subspan(count);
  }
}

} // namespace specfold::spirv
