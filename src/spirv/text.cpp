#include "spirv/text.hpp"

#include "support/fail.hpp"

#include <spirv-tools/libspirv.hpp>

#include <optional>

namespace specfold::spirv {
namespace {

/// SPIRV-Tools, keeping its last complaint.
struct Tools : spvtools::SpirvTools {
  Tools() : SpirvTools(SPV_ENV_UNIVERSAL_1_6) {
    SetMessageConsumer(
        [this](spv_message_level_t, const char*, const spv_position_t& at, const char* message) {
          line = at.line + 1;
          complaint = message;
        });
  }

  std::size_t line = 0;
  std::string complaint;
};

std::optional<Word> stated_minor_version(std::string_view text) {
  constexpr std::string_view marker = "; Version: 1.";
  const std::size_t at = text.find(marker);
  if (at == std::string_view::npos || at + marker.size() == text.size()) return std::nullopt;
  return static_cast<Word>(text[at + marker.size()] - '0') & 0xff;
}

/// Drivers take old versions more widely than new ones.
Word lowest_minor_version(std::string_view text) {
  const auto uses = [&](std::string_view word) { return text.find(word) != text.npos; };
  if (uses("OpPtrEqual") || uses("OpPtrNotEqual") || uses("OpPtrDiff") || uses("OpCopyLogical"))
    return 4;
  return uses("GroupNonUniform") ? 3 : 2;
}

/// The assembler ends a comment, and counts a line, only at LF. Strings keep their bytes.
std::string with_line_feeds(std::string_view text) {
  std::string result(text);
  bool in_string = false;
  bool in_comment = false;
  for (std::size_t at = 0; at < result.size(); ++at) {
    char& letter = result[at];
    if (in_string) {
      in_string = letter != '"';
      if (letter == '\\') ++at;
      continue;
    }
    if (letter == '\r') letter = text.substr(at + 1).starts_with('\n') ? ' ' : '\n';
    in_comment = letter != '\n' && (in_comment || letter == ';');
    in_string = !in_comment && letter == '"';
  }
  return result;
}

} // namespace

Module assemble(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  Tools tools;
  std::vector<Word> words;
  if (!tools.Assemble(with_line_feeds(text), &words))
    fail(errc::invalid, "invalid SPIR-V assembly, line {}: {}", tools.line, tools.complaint);
  words[1] = 0x10000 | (stated_minor_version(text).value_or(lowest_minor_version(text)) << 8);
  return Module::parse(std::move(words));
}

std::string disassemble(std::span<const Word> words) {
  Tools tools;
  std::string text;
  if (!tools.Disassemble(words.data(), words.size(), &text,
                         SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES |
                             SPV_BINARY_TO_TEXT_OPTION_INDENT))
    fail(errc::invalid, "cannot disassemble the module: {}", tools.complaint);
  return text;
}

} // namespace specfold::spirv
