// Nearly any change of bytes breaks a module's framing and goes no further than the parser. These
// changes keep the framing, and make the ill-typed and cyclic code that the later stages must
// survive.

#include "spirv/grammar.hpp"

#include <array>
#include <cstring>
#include <random>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

namespace specfold::fuzz {
namespace {

using spirv::Word;
using Words = std::vector<Word>;

class Mutator {
public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  bool read(std::span<const Word> words) {
    if (words.size() <= spirv::header_words) return false;
    header_.assign(words.begin(), words.begin() + spirv::header_words);
    for (words = words.subspan(spirv::header_words); !words.empty();) {
      const std::size_t count = words[0] >> spv::WordCountShift;
      if (count == 0 || count > words.size()) return false;
      instructions_.emplace_back(words.begin(), words.begin() + count);
      words = words.subspan(count);
    }
    return true;
  }

  void mutate() {
    const std::size_t at = below(instructions_.size());
    Words& instruction = instructions_[at];
    Word& operand = instruction[below(instruction.size())];
    switch (below(12)) {
    case 0: instruction[0] = any_opcode(); break;
    case 1: instruction[0] += below(9) - 4; break;
    case 2: operand = edge_value(); break;
    case 3: operand = below(200); break;
    case 4: instruction.push_back(any_id()); break;
    case 5: instruction.resize(std::max<std::size_t>(instruction.size() - 1, 1)); break;
    case 6: std::swap(instruction, instructions_[below(instructions_.size())]); break;
    case 7: instruction = {static_cast<Word>(spv::Op::OpNop)}; break;
    case 8: header_[4] = edge_value(); break;
    case 9: return duplicate(at);
    default: operand = any_id();
    }
  }

  Words write() const {
    Words words = header_;
    for (const Words& instruction : instructions_) {
      words.push_back((instruction.size() << spv::WordCountShift) |
                      (instruction[0] & spv::OpCodeMask));
      words.insert(words.end(), instruction.begin() + 1, instruction.end());
    }
    return words;
  }

private:
  Word below(std::size_t end) { return random_() % end; }
  Word any_id() { return below(std::max<Word>(header_[3], 1)); }

  Word any_opcode() {
    while (true) {
      const Word opcode = below(4) == 0 ? below(6500) : below(410);
      if (spirv::find_syntax(static_cast<spv::Op>(opcode))) return opcode;
    }
  }

  Word edge_value() {
    const Word power = Word{1} << below(32);
    return std::array{power, power - 1, power + 1, -power, below(17)}[below(5)];
  }

  void duplicate(std::size_t at) {
    Words copy = instructions_[at];
    const spirv::Syntax* syntax =
        spirv::find_syntax(static_cast<spv::Op>(copy[0] & spv::OpCodeMask));
    const std::size_t result = syntax && syntax->has_type ? 2 : 1;
    if (syntax && syntax->has_result && result < copy.size()) copy[result] = header_[3]++;
    instructions_.insert(instructions_.begin() + at, std::move(copy));
  }

  std::minstd_rand random_;
  Words header_;
  std::vector<Words> instructions_;
};

} // namespace
} // namespace specfold::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t capacity, unsigned seed) {
  using namespace specfold::fuzz;
  Words words((size / sizeof(Word)) + 1);
  std::memcpy(words.data(), data, size);
  words.pop_back();
  Mutator mutator(seed);
  if (seed % 8 == 0 || !mutator.read(words)) return LLVMFuzzerMutate(data, size, capacity);
  for (unsigned count = 0; count <= (seed / 8) % 2; ++count) mutator.mutate();
  words = mutator.write();
  size = std::min(words.size() * sizeof(Word), capacity);
  std::memcpy(data, words.data(), size);
  return size;
}
