#include "spirv/lines.hpp"

#include "spirv/amend.hpp"

#include <algorithm>
#include <cstring>
#include <unordered_map>
#include <utility>

namespace specfold::spirv {
namespace {

using enum spv::Op;

// A digit follows each.
constexpr std::string_view detail_key = "specfold_detail ";
constexpr std::string_view checks_key = "specfold_checks ";

/// The highest that the module has for `key`, up to 3.
unsigned read_setting(const Module& module, std::string_view key) {
  unsigned setting = 0;
  for (const Instruction& string : module.strings()) {
    const auto* text = reinterpret_cast<const char*>(string.operands.data());
    if (string.operands.size_bytes() > key.size() && std::memcmp(text, key.data(), key.size()) == 0)
      setting = std::max(setting, text[key.size()] & 3U);
  }
  return setting;
}

template <class Setting> std::string spell_setting(std::string_view key, Setting setting) {
  return fmt::format("{}{}", key, static_cast<unsigned>(setting));
}

/// Drivers go by the language, so it stays what the module says.
void write_source_text(Writer& out, const Module& module, Id file, std::string_view text) {
  constexpr std::size_t longest = 200'000; // For one instruction.
  const auto first = std::ranges::find(module.preamble(), OpSource, &Instruction::opcode);
  text = text.substr(0, text.find('\0'));
  if (text.empty() || first == module.preamble().end()) return;
  out.add(OpSource, {first->operand(0), first->operand(1), file}, text.substr(0, longest));
  for (std::size_t at = longest; at < text.size(); at += longest)
    out.add(OpSourceContinued, {}, text.substr(at, longest));
}

/// The lines of NonSemantic.Shader.DebugInfo, which DPC++ writes in place of `OpLine`.
class ShaderDebugInfo {
public:
  struct Line {
    Id file = 0;
    std::uint32_t number = 0;
  };

  explicit ShaderDebugInfo(const Module& module) : module_(module) {}

  /// Takes every instruction in turn, and gives the line that starts with it, if any.
  std::optional<Line> read(const Instruction& instruction) {
    enum : std::uint8_t { debug_source = 35, debug_line = 103, debug_no_line = 104 };
    if (instruction.opcode == OpExtInstImport &&
        instruction.string(0).starts_with("NonSemantic.Shader.DebugInfo"))
      set_ = instruction.result;
    if (instruction.opcode != OpExtInst || instruction.operand(0) != set_) return std::nullopt;
    switch (instruction.operand(1)) {
    case debug_source: files_[instruction.result] = instruction.operand(2); return std::nullopt;
    case debug_line: return Line{file(instruction.operand(2)), number(instruction.operand(3))};
    case debug_no_line: return Line{};
    default: return std::nullopt;
    }
  }

private:
  /// DPC++ names the string itself, not its `DebugSource`.
  Id file(Id source) const { return files_.contains(source) ? files_.at(source) : source; }

  std::uint32_t number(Id constant) const {
    const Instruction* definition = module_.find(constant);
    return definition != nullptr && definition->opcode == OpConstant ? definition->operand(0) : 0;
  }

  const Module& module_;
  Id set_ = 0;
  std::unordered_map<Id, Id> files_;
};

} // namespace

Detail detail_of(const Module& module) {
  return static_cast<Detail>(read_setting(module, detail_key));
}

Module with_detail(const Module& module, Detail detail) {
  if (detail == Detail::none || detail_of(module) >= detail) return module;
  return amend(module, {.strings = {spell_setting(detail_key, detail)}});
}

Module without_lines(const Module& module) {
  if (detail_of(module) == Detail::none) return module;
  Writer out;
  for_each_instruction(module, [&](const Instruction& instruction) {
    const spv::Op opcode = instruction.opcode;
    const bool has_text =
        opcode == OpSourceContinued || (opcode == OpSource && instruction.operands.size() > 2);
    if (!has_text && opcode != OpLine && opcode != OpNoLine) out.add(instruction);
  });
  return out.finish(module, module.bound());
}

Checks checks_of(const Module& module) {
  return static_cast<Checks>(read_setting(module, checks_key));
}

Module with_checks(const Module& module, Checks checks) {
  if (checks == Checks::none) return module;
  return amend(module, {.strings = {spell_setting(checks_key, checks)}});
}

Module with_sources(const Module& module,
                    const std::function<SourceFile(const std::string& path)>& complete) {
  const Lines lines(module);
  std::map<Id, SourceFile> files;
  for (std::size_t index = 0; index < lines.files().size(); ++index)
    files.emplace(lines.file_ids()[index], complete(lines.files()[index].path));

  Writer out;
  for_each_instruction(module, [&](const Instruction& instruction) {
    if (instruction.opcode == OpString && files.contains(instruction.result))
      return out.add(OpString, {instruction.result}, files.at(instruction.result).path);
    out.add(instruction);
    if (instruction.opcode != OpSource) return;
    for (const auto& [id, file] : std::exchange(files, {}))
      write_source_text(out, module, id, file.text);
  });
  return out.finish(module, module.bound());
}

Lines::Lines(const Module& module) {
  std::unordered_map<Id, std::string_view> paths;
  for (const Instruction& string : module.strings()) paths[string.result] = string.string(0);
  std::unordered_map<Id, std::string> texts;
  std::unordered_map<Id, std::uint32_t> numbers;
  Id continued = 0;
  ShaderDebugInfo debug_info(module);
  const auto change = [&](const Instruction& at, Id file, std::uint32_t line) {
    if (line == 0) return changes_.push_back({at.operands.data(), {}});
    const auto [known, is_new] = numbers.try_emplace(file, files_.size());
    if (is_new) {
      files_.push_back({std::string(paths[file]), std::move(texts[file])});
      file_ids_.push_back(file);
    }
    changes_.push_back({at.operands.data(), {known->second, line}});
  };

  for_each_instruction(module, [&](const Instruction& instruction) {
    switch (instruction.opcode) {
    case OpSource:
      continued = instruction.operands.size() > 3 ? instruction.operand(2) : 0;
      if (continued != 0) texts[continued] = instruction.string(3);
      break;
    case OpSourceContinued: texts[continued] += instruction.string(0); break;
    case OpLine: change(instruction, instruction.operand(0), instruction.operand(1)); break;
    case OpNoLine:
    case OpFunctionEnd: change(instruction, 0, 0); break;
    default:
      if (const auto line = debug_info.read(instruction))
        change(instruction, line->file, line->number);
    }
  });
}

SourceLine Lines::of(const Instruction& instruction) const {
  const auto next = std::ranges::lower_bound(changes_, instruction.operands.data(), {},
                                             [](const auto& change) { return change.first; });
  return next == changes_.begin() ? SourceLine() : std::prev(next)->second;
}

LineCopier::LineCopier(const Module& module) : module_(module) {
  if (detail_of(module) != Detail::none) file_ids_ = lines_.emplace(module).file_ids();
}

void LineCopier::copy_files(Writer& out, Id& bound) {
  if (!lines_) return;
  out.add(OpString, {bound++}, spell_setting(detail_key, detail_of(module_)));
  for (std::size_t index = 0; const SourceFile& file : lines_->files()) {
    const Id id = file_ids_[index++] = bound++;
    out.add(OpString, {id}, file.path);
    write_source_text(out, module_, id, file.text);
  }
}

void LineCopier::precede(const Instruction& instruction, Writer& out) {
  if (!lines_) return;
  const spv::Op opcode = instruction.opcode;
  if (opcode == OpLabel || opcode == OpFunction) current_ = {};
  // Nothing may come between a merge instruction and its branch.
  if (std::exchange(follows_merge_, opcode == OpLoopMerge || opcode == OpSelectionMerge) ||
      opcode == OpLabel || opcode == OpFunctionParameter)
    return;
  const SourceLine line = lines_->of(instruction);
  if (std::exchange(current_, line) == line) return;
  if (line.number == 0)
    out.add(OpNoLine, {});
  else
    out.add(OpLine, {file_ids_[line.file], line.number, 0});
}

} // namespace specfold::spirv
