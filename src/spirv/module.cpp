#include "spirv/contents.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace specfold::spirv {

static_assert(std::endian::native == std::endian::little, "strings are read in place");

Word Instruction::operand(std::size_t index) const {
  if (index >= operands.size())
    fail(errc::invalid, "invalid SPIR-V: {} has too few operands", to_string(opcode));
  return operands[index];
}

std::string_view Instruction::string(std::size_t index) const {
  const std::span<const Word> rest = operands.subspan(std::min(index, operands.size()));
  const std::string_view text(reinterpret_cast<const char*>(rest.data()), rest.size_bytes());
  const std::size_t end = text.find('\0');
  if (end == std::string_view::npos)
    fail(errc::invalid, "invalid SPIR-V: a string in {} has no end", to_string(opcode));
  return text.substr(0, end);
}

bool EntryPoint::has_mode(spv::ExecutionMode kind) const noexcept {
  return std::ranges::find(modes, kind, &ExecutionMode::kind) != modes.end();
}

std::span<const Word> Module::words() const noexcept { return contents_->words; }
Word Module::version() const noexcept { return contents_->words[1]; }
Id Module::bound() const noexcept { return contents_->words[3]; }

std::span<const Instruction> Module::preamble() const noexcept {
  return std::span(contents_->instructions).first(contents_->first_global);
}

std::span<const Instruction> Module::globals() const noexcept {
  return std::span(contents_->instructions)
      .first(contents_->first_function)
      .subspan(contents_->first_global);
}

std::span<const Function> Module::functions() const noexcept { return contents_->functions; }

std::span<const EntryPoint> Module::entry_points() const noexcept {
  return contents_->entry_points;
}

const Instruction* Module::find(Id id) const noexcept {
  const std::vector<std::uint32_t>& index = contents_->index_of_id;
  if (id >= index.size() || index[id] == Contents::undefined) return nullptr;
  return &contents_->instructions[index[id]];
}

const Instruction& Module::definition(Id id) const {
  if (const Instruction* found = find(id)) return *found;
  if (contents_->unknown_opcode)
    fail(errc::kernel_not_supported, "%{} comes from an unsupported instruction, such as {}", id,
         to_string(*contents_->unknown_opcode));
  fail(errc::invalid, "invalid SPIR-V: %{} is used but not defined", id);
}

const Function& Module::function(Id id) const {
  const auto found = contents_->function_of_id.find(id);
  if (found == contents_->function_of_id.end())
    fail(errc::invalid, "invalid SPIR-V: %{} is not a function", id);
  return contents_->functions[found->second];
}

std::string_view Module::name(Id id) const noexcept {
  const auto found = contents_->names.find(id);
  return found == contents_->names.end() ? std::string_view() : found->second;
}

std::span<const Decoration> Module::decorations(Id id) const noexcept {
  const auto found = contents_->decorations.find(id);
  if (found == contents_->decorations.end()) return {};
  return found->second;
}

const Decoration* Module::find_decoration(Id id, spv::Decoration kind) const noexcept {
  const std::span<const Decoration> all = decorations(id);
  const auto found = std::ranges::find(all, kind, &Decoration::kind);
  return found == all.end() ? nullptr : &*found;
}

std::span<const MemberDecoration> Module::member_decorations(Id structure) const noexcept {
  const auto found = contents_->member_decorations.find(structure);
  if (found == contents_->member_decorations.end()) return {};
  return found->second;
}

std::span<const Instruction> Module::strings() const noexcept { return contents_->strings; }

} // namespace specfold::spirv
