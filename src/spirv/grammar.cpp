#include "spirv/grammar.hpp"

#include "support/fail.hpp"

#include <algorithm>

namespace specfold::spirv {
namespace {

struct Enumerant {
  Word code;
  std::string_view name;
};

#include "grammar.inc"

template <class Enum> std::string_view name_in(std::span<const Enumerant> table, Enum value) {
  const auto code = static_cast<Word>(value);
  const auto found = std::ranges::lower_bound(table, code, {}, &Enumerant::code);
  return found != table.end() && found->code == code ? found->name : std::string_view();
}

const Syntax* find_in(std::span<const Syntax> table, Word code) {
  const auto found = std::ranges::lower_bound(table, code, {}, &Syntax::code);
  return found != table.end() && found->code == code ? &*found : nullptr;
}

const Syntax* find_in(std::span<const Syntax> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &Syntax::name);
  return found != table.end() ? &*found : nullptr;
}

/// Walks the operands of one instruction and notes where the IDs are.
class OperandScanner {
public:
  OperandScanner(const Instruction& instruction, std::vector<std::uint32_t>& positions)
      : instruction_(instruction), positions_(positions) {}

  void take(std::string_view letters) {
    for (const char letter : letters) take(letter);
  }

  void take(const Syntax& syntax) {
    take(syntax.required);
    for (const char letter : syntax.optional)
      if (!done()) take(letter);
    repeat(syntax.repeated);
  }

  void repeat(std::string_view letters) {
    while (!letters.empty() && !done()) take(letters);
  }

private:
  bool done() const { return next_ >= instruction_.operands.size(); }

  void take(char letter) {
    const Word word = instruction_.operand(next_);
    if (letter == 'i') positions_.push_back(next_);
    next_ += letter == 's' ? string_words(instruction_.string(next_)) : 1;
    if (letter == 'm') take_memory_access_parameters(word);
  }

  void take_memory_access_parameters(Word mask) {
    using enum spv::MemoryAccessMask;
    if ((mask & static_cast<Word>(Aligned)) != 0) take('l');
    for (const auto bit :
         {MakePointerAvailable, MakePointerVisible, AliasScopeINTELMask, NoAliasINTELMask})
      if ((mask & static_cast<Word>(bit)) != 0) take('i');
  }

  const Instruction& instruction_;
  std::vector<std::uint32_t>& positions_;
  std::uint32_t next_ = 0;
};

bool has_wide_selector(const Module& module, const Instruction& branch) {
  const Instruction& type = module.definition(module.definition(branch.operand(0)).type);
  return type.opcode == spv::Op::OpTypeInt && type.operand(0) > 32;
}

} // namespace

const Syntax* find_syntax(spv::Op opcode) noexcept {
  return find_in(core, static_cast<Word>(opcode));
}

const Syntax* find_opencl_syntax(Word instruction) noexcept {
  return find_in(opencl_std, instruction);
}

std::string_view name_of(spv::Capability capability) noexcept {
  return name_in(capability_names, capability);
}

std::string_view name_of(spv::Decoration decoration) noexcept {
  return name_in(decoration_names, decoration);
}

std::string_view name_of(spv::ExecutionMode mode) noexcept { return name_in(mode_names, mode); }

bool is_known_extension(std::string_view name) noexcept {
  return std::ranges::binary_search(extension_names, name);
}

Instruction decode(spv::Op opcode, std::span<const Word> words) {
  Instruction instruction{.opcode = opcode, .operands = words};
  const Syntax* syntax = find_syntax(opcode);
  std::size_t next = 0;
  if (syntax && syntax->has_type) instruction.type = instruction.operand(next++);
  if (syntax && syntax->has_result) instruction.result = instruction.operand(next++);
  instruction.operands = words.subspan(next);
  return instruction;
}

const Syntax* find_syntax(std::string_view name) noexcept { return find_in(core, name); }

const Syntax* find_opencl_syntax(std::string_view name) noexcept {
  return find_in(opencl_std, name);
}

std::string to_string(spv::Op opcode) {
  const Syntax* syntax = find_syntax(opcode);
  return syntax ? std::string(syntax->name) : fmt::format("opcode {}", static_cast<Word>(opcode));
}

bool is_opencl_instruction(const Module& module, const Instruction& instruction) {
  if (instruction.opcode != spv::Op::OpExtInst) return false;
  const Instruction& set = module.definition(instruction.operand(0));
  return set.opcode == spv::Op::OpExtInstImport && set.string(0) == "OpenCL.std";
}

void find_id_operands(const Module& module, const Instruction& instruction,
                      std::vector<std::uint32_t>& positions) {
  positions.clear();
  OperandScanner scanner(instruction, positions);
  const Syntax* syntax = nullptr;
  switch (instruction.opcode) {
  case spv::Op::OpSwitch:
    scanner.take("ii");
    scanner.repeat(has_wide_selector(module, instruction) ? "lli" : "li");
    return;
  case spv::Op::OpSpecConstantOp:
    scanner.take("l");
    syntax = find_syntax(static_cast<spv::Op>(instruction.operand(0) & spv::OpCodeMask));
    break;
  case spv::Op::OpExtInst:
    scanner.take("il");
    if (is_opencl_instruction(module, instruction))
      syntax = find_opencl_syntax(instruction.operand(1));
    break;
  default: syntax = find_syntax(instruction.opcode);
  }
  if (syntax) scanner.take(*syntax);
}

} // namespace specfold::spirv
