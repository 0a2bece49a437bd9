// Steers round faults in the tools that come after us.

#include "codegen/nvptx/stages.hpp"

#include <fmt/core.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

namespace specfold::codegen::nvptx {

void avoid_widened_sign_shifts(llvm::Function& kernel) {
  using namespace llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    const llvm::APInt* count = nullptr;
    if (match(&instruction, m_NSWShl(m_Value(), m_APInt(count))) &&
        *count == count->getBitWidth() - 1)
      instruction.setHasNoSignedWrap(false);
  }
}

std::string avoid_short_negations(std::string_view ptx) {
  std::string text;
  text.reserve(ptx.size());
  for (const llvm::StringRef line : llvm::split(ptx, '\n')) {
    llvm::StringRef rest = line.trim().rtrim(';');
    const bool negates = rest.consume_front("neg.s16");
    if (negates || rest.consume_front("abs.s16")) {
      const auto [result, operand] = rest.trim().split(", ");
      text += fmt::format("\t{{ .reg .b32 %wide; cvt.s32.s16 %wide, {}; {}.s32 %wide, %wide; "
                          "cvt.u16.u32 {}, %wide; }}",
                          operand.str(), negates ? "neg" : "abs", result.str());
    } else {
      text += line;
    }
    text += '\n';
  }
  text.pop_back();
  return text;
}

} // namespace specfold::codegen::nvptx
