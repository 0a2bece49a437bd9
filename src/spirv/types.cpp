#include "spirv/types.hpp"

#include "spirv/limits.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <bit>

namespace specfold::spirv {
namespace {

using enum spv::Op;

std::string_view address_space_name(Word storage) {
  switch (static_cast<spv::StorageClass>(storage)) {
  case spv::StorageClass::CrossWorkgroup:
  case spv::StorageClass::DeviceOnlyINTEL:
  case spv::StorageClass::HostOnlyINTEL: return "global";
  case spv::StorageClass::UniformConstant: return "constant";
  case spv::StorageClass::Workgroup: return "local";
  case spv::StorageClass::Function: return "private";
  case spv::StorageClass::Generic: return "generic";
  default: return "other";
  }
}

std::uint64_t array_length(const Module& module, const Instruction& array) {
  const Id length = array.operand(1);
  const Instruction& type = module.definition(module.definition(length).type);
  const std::optional<std::uint64_t> bits = scalar_bits(module, length);
  if (type.opcode != OpTypeInt || !bits)
    fail(errc::invalid, "the length of array type %{} is not a known integer", array.result);
  return *bits;
}

[[noreturn]] void refuse_size(Id type, std::uint64_t limit) {
  fail(errc::invalid, "type %{} is too large; the limit is {} bytes", type, limit);
}

} // namespace

std::optional<ScalarType> scalar_type(const Module& module, Id type) {
  using enum ScalarType;
  const Instruction& definition = module.definition(type);
  if (definition.opcode == OpTypeBool) return boolean;
  if (definition.opcode == OpTypePointer) return pointer;
  const auto of_width = [&](std::initializer_list<ScalarType> candidates) {
    const auto* found = std::ranges::find(candidates, definition.operand(0),
                                          [](ScalarType scalar) { return size_of(scalar) * 8; });
    return found == candidates.end() ? std::nullopt : std::optional(*found);
  };
  if (definition.opcode == OpTypeInt) return of_width({i8, i16, i32, i64});
  // A second operand names an encoding other than IEEE 754's.
  if (definition.opcode == OpTypeFloat && definition.operands.size() == 1)
    return of_width({f16, f32, f64});
  return std::nullopt;
}

std::optional<std::uint64_t> scalar_bits(const Module& module, Id constant) {
  const Instruction& definition = module.definition(constant);
  switch (definition.opcode) {
  case OpConstantTrue:
  case OpSpecConstantTrue: return 1;
  case OpConstantFalse:
  case OpSpecConstantFalse:
  case OpConstantNull:
  case OpUndef: return 0;
  case OpConstant:
  case OpSpecConstant: {
    const Word width = module.definition(definition.type).operand(0);
    std::uint64_t bits = definition.operand(0);
    if (width > 32) bits |= std::uint64_t{definition.operand(1)} << 32;
    return width >= 64 ? bits : bits & ((std::uint64_t{1} << width) - 1);
  }
  default: return std::nullopt;
  }
}

std::optional<std::uint32_t> spec_id(const Module& module, Id constant) {
  const Instruction* definition = module.find(constant);
  const spv::Op opcode = definition ? definition->opcode : OpNop;
  if (opcode != OpSpecConstant && opcode != OpSpecConstantTrue && opcode != OpSpecConstantFalse)
    return std::nullopt;
  const Decoration* id = module.find_decoration(constant, spv::Decoration::SpecId);
  return id ? std::optional(id->operands[0]) : std::nullopt;
}

std::uint64_t Types::count(Id type) const {
  const Instruction& definition = module_.definition(type);
  switch (definition.opcode) {
  case OpTypeStruct: return definition.operands.size();
  case OpTypeVector: return definition.operand(1);
  case OpTypeArray: return array_length(module_, definition);
  default: return 0;
  }
}

Id Types::member_type(Id composite, std::uint64_t index) const {
  if (index >= count(composite))
    fail(errc::invalid, "type {} has no member {}", spelling(composite), index);
  const Instruction& definition = module_.definition(composite);
  return definition.operand(definition.opcode == OpTypeStruct ? index : 0);
}

std::uint64_t Types::member_offset(Id composite, std::uint64_t index) {
  const Id member = member_type(composite, index);
  const std::vector<std::uint64_t>& offsets = shape(composite).offsets;
  return offsets.empty() ? index * size(member) : offsets[index];
}

const Types::Shape& Types::shape(Id type) {
  if (const auto found = shapes_.find(type); found != shapes_.end()) return found->second;
  return shapes_.emplace(type, measure(module_.definition(type))).first->second;
}

Types::Shape Types::measure(const Instruction& type) {
  if (const std::optional<ScalarType> scalar = scalar_type(module_, type.result))
    return {size_of(*scalar), size_of(*scalar)};
  if (type.opcode == OpTypeStruct) return measure_struct(type);
  if (type.opcode != OpTypeVector && type.opcode != OpTypeArray)
    fail(errc::invalid, "type {} has no size", spelling(type.result));

  const Shape& element = shape(type.operand(0));
  const bool is_vector = type.opcode == OpTypeVector;
  const std::uint64_t length = is_vector ? std::bit_ceil(count(type.result)) : count(type.result);
  if (element.size != 0 && length > limits::type_bytes / element.size)
    refuse_size(type.result, limits::type_bytes);
  const std::uint64_t size = length * element.size;
  return {size, is_vector ? std::bit_ceil(size) : element.alignment};
}

Types::Shape Types::measure_struct(const Instruction& type) {
  const bool packed = module_.find_decoration(type.result, spv::Decoration::CPacked) != nullptr;
  Shape whole;
  for (const Id member : type.operands) {
    const std::uint64_t step = packed ? 1 : alignment(member);
    whole.offsets.push_back(round_up(whole.size, step));
    whole.size = whole.offsets.back() + size(member);
    whole.alignment = std::max(whole.alignment, step);
  }
  whole.size = round_up(whole.size, whole.alignment);
  if (whole.size > limits::type_bytes) refuse_size(type.result, limits::type_bytes);
  return whole;
}

Layout Types::layout(Id type) {
  if (size(type) > limits::value_bytes) refuse_size(type, limits::value_bytes);
  Layout layout{.spelling = spelling(type),
                .size = static_cast<std::uint32_t>(size(type)),
                .alignment = static_cast<std::uint32_t>(alignment(type))};
  // Empty and deeply wrapped members take steps but no bytes.
  std::size_t budget = 8 * std::size_t{limits::value_bytes};
  append_leaves(type, 0, layout, budget);
  return layout;
}

void Types::append_leaves(Id type, std::uint64_t offset, Layout& layout, std::size_t& budget) {
  ++members_visited_;
  if (budget-- == 0) fail(errc::invalid, "type {} has too many members", layout.spelling);
  if (const std::optional<ScalarType> scalar = scalar_type(module_, type))
    layout.leaves.push_back({*scalar, static_cast<std::uint32_t>(offset)});
  for (std::uint64_t index = 0, end = count(type); index < end; ++index)
    append_leaves(member_type(type, index), offset + member_offset(type, index), layout, budget);
}

std::string Types::spelling(Id type) const {
  std::string text;
  append_spelling(type, 0, text);
  return text;
}

void Types::append_spelling(Id type, unsigned depth, std::string& text) const {
  constexpr unsigned deepest = 8; // Pointers let a type contain itself.
  constexpr std::size_t longest = 400;
  const Instruction* definition = module_.find(type);
  if (!definition || depth > deepest) {
    text += "...";
    return;
  }
  switch (definition->opcode) {
  case OpTypeVoid: text += "void"; break;
  case OpTypeBool: text += "bool"; break;
  case OpTypeInt: text += fmt::format("i{}", definition->operand(0)); break;
  case OpTypeFloat: text += fmt::format("f{}", definition->operand(0)); break;
  case OpTypeVector:
    append_spelling(definition->operand(0), depth + 1, text);
    text += fmt::format("x{}", definition->operand(1));
    break;
  case OpTypeArray: {
    const Id length = definition->operand(1);
    const auto bits = module_.find(length) ? scalar_bits(module_, length) : std::nullopt;
    text += bits ? fmt::format("[{} x ", *bits) : "[? x ";
    append_spelling(definition->operand(0), depth + 1, text);
    text += ']';
    break;
  }
  case OpTypePointer:
    text += fmt::format("{} ", address_space_name(definition->operand(0)));
    append_spelling(definition->operand(1), depth == 0 ? 1 : depth + (deepest / 2), text);
    text += '*';
    break;
  case OpTypeStruct:
    text += '{';
    for (std::size_t index = 0; index < definition->operands.size(); ++index) {
      if (index != 0) text += ", ";
      const bool is_cut = text.size() > longest;
      append_spelling(definition->operands[index], is_cut ? deepest + 1 : depth + 1, text);
      if (is_cut) break;
    }
    text += '}';
    break;
  default: text += to_string(definition->opcode);
  }
}

} // namespace specfold::spirv
