// Steers round faults in the tools that come after us.

#include "codegen/nvptx/stages.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {
namespace {

/// The assembler computes `neg.s16` and `abs.s16` in 32 bits, and then reads the result for -32768
/// as positive.
std::string widened_negation(std::string_view operation, llvm::StringRef operands) {
  const auto [result, operand] = operands.split(", ");
  return fmt::format("\t{{ .reg .b32 %wide; cvt.s32.s16 %wide, {}; {}.s32 %wide, %wide; "
                     "cvt.u16.u32 {}, %wide; }}",
                     operand.str(), operation, result.str());
}

/// By the back end's names. Zero for any other operand.
unsigned register_bits(llvm::StringRef operand) {
  return llvm::StringSwitch<unsigned>(operand.rtrim("0123456789"))
      .Case("%rs", 16)
      .Case("%r", 32)
      .Case("%rd", 64)
      .Default(0);
}

/// A store may take the low bits of a wider register. If a float instruction wrote that, the
/// assembler converts its number to an integer instead; a move makes it forget. Empty if no
/// register is wider.
std::string untyped_store(llvm::StringRef opcode, llvm::StringRef operands) {
  unsigned stored_bits = 0;
  if (!llvm::to_integer(opcode.rsplit('.').second.drop_front(), stored_bits)) return {};
  const auto [address, values] = operands.split("], ");
  std::string moves;
  std::vector<std::string> sources;
  for (const llvm::StringRef value : llvm::split(values.trim("{}"), ", ")) {
    const unsigned bits = register_bits(value);
    sources.push_back(bits > stored_bits ? fmt::format("%bits{}", sources.size()) : value.str());
    if (bits > stored_bits)
      moves +=
          fmt::format(".reg .b{0} {1}; mov.b{0} {1}, {2}; ", bits, sources.back(), value.str());
  }
  if (moves.empty()) return {};
  const std::string list = llvm::join(sources, ", ");
  return fmt::format("\t{{ {}{} {}], {}; }}", moves, opcode.str(), address.str(),
                     values.starts_with("{") ? "{" + list + "}" : list);
}

} // namespace

void avoid_widened_sign_shifts(llvm::Function& kernel) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const llvm::APInt* count = nullptr;
    if (match(&instruction, m_NSWShl(m_Value(), m_APInt(count))) &&
        *count == count->getBitWidth() - 1)
      instruction.setHasNoSignedWrap(false);
  }
}

std::string avoid_assembler_faults(std::string_view ptx) {
  std::string text;
  text.reserve(ptx.size());
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    const auto [opcode, operands] = llvm::getToken(line.trim().rtrim(';'));
    std::string replacement;
    if (opcode == "neg.s16" || opcode == "abs.s16")
      replacement = widened_negation(opcode.take_front(3), operands.trim());
    else if (opcode.starts_with("st."))
      replacement = untyped_store(opcode, operands.trim());
    text += replacement.empty() ? std::string_view(line) : replacement;
    text += '\n';
  }
  text.pop_back();
  return text;
}

} // namespace specfold::codegen::nvptx
