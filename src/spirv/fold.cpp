#include "spirv/fold.hpp"

#include "spirv/grammar.hpp"
#include "spirv/limits.hpp"
#include "support/fail.hpp"

#include <algorithm>

namespace specfold::spirv {

using enum spv::Op;

void Folder::learn(const Instruction& constant) {
  if (constant.opcode == OpConstantComposite) {
    if (std::ranges::all_of(constant.operands, [&](Id id) { return known_.contains(id); }))
      known_[constant.result] = {
          constant.type, 0, {constant.operands.begin(), constant.operands.end()}};
  } else if (width_of(constant.type) != 0) {
    known_[constant.result] = {constant.type, scalar_bits(module_, constant.result).value_or(0)};
  } else if (constant.opcode == OpConstantNull || constant.opcode == OpUndef) {
    known_[constant.result] = {constant.type};
  }
}

void Folder::define_scalar(const Instruction& constant, std::uint64_t bits) {
  const unsigned width = width_of(constant.type);
  if (width == 0)
    fail(errc::invalid, "a specialization constant cannot have the type {}",
         types_.spelling(constant.type));
  if (width == 1) bits = bits != 0 ? 1 : 0;
  define(constant.result, {constant.type, bits & (~std::uint64_t{0} >> (64 - width))});
}

bool Folder::define_composite(const Instruction& composite) {
  if (!std::ranges::all_of(composite.operands, [&](Id id) { return known_.contains(id); }))
    return false;
  define(composite.result,
         {composite.type, 0, {composite.operands.begin(), composite.operands.end()}});
  return true;
}

bool Folder::define_expression(const Instruction& expression) {
  std::vector<std::uint32_t> positions;
  find_id_operands(module_, expression, positions);
  const auto is_known = [&](std::uint32_t at) { return known_.contains(expression.operands[at]); };
  if (positions.empty() || !std::ranges::all_of(positions, is_known)) return false;
  if (module_.find_decoration(expression.result, spv::Decoration::FPRoundingMode) ||
      module_.find_decoration(expression.result, spv::Decoration::SaturatedConversion))
    fail(errc::kernel_not_supported, "OpSpecConstantOp cannot round or saturate by a decoration");

  const Word operation = expression.operand(0);
  Folded value = fold(static_cast<spv::Op>(operation & spv::OpCodeMask), expression.type,
                      expression.operands.subspan(1));
  if (!value) return false;
  if (value->type != expression.type &&
      types_.spelling(value->type) != types_.spelling(expression.type))
    fail(errc::invalid, "invalid SPIR-V: %{} is declared {} but its value is {}", expression.result,
         types_.spelling(expression.type), types_.spelling(value->type));
  value->type = expression.type;
  define(expression.result, std::move(*value));
  return true;
}

std::optional<Scalar> Folder::scalar(Id constant) const {
  const auto found = known_.find(constant);
  if (found == known_.end() || width_of(found->second.type) == 0) return std::nullopt;
  return Scalar{found->second.bits, width_of(found->second.type)};
}

Folder::Folded Folder::fold(spv::Op operation, Id type, std::span<const Word> operands) {
  switch (operation) {
  case OpCompositeExtract: {
    Id part = operands[0];
    for (const Word index : operands.subspan(1)) part = member(part, index);
    return known_.at(part);
  }
  case OpCompositeInsert: return insert(operands[0], operands[1], operands.subspan(2));
  case OpVectorShuffle: return shuffle(type, operands);
  case OpBitcast: return bitcast(type, operands[0]);
  default:
    if (!std::ranges::all_of(operands, [&](Id id) { return known_.contains(id); })) return {};
    return is_vector(type) ? fold_components(operation, type, operands)
                           : fold_scalars(operation, type, operands);
  }
}

Folder::Folded Folder::fold_scalars(spv::Op operation, Id type, std::span<const Id> operands) {
  if (operation == OpSelect) return known_.at(operands[known_.at(operands[0]).bits != 0 ? 1 : 2]);
  std::vector<Scalar> scalars;
  for (const Id operand : operands)
    if (const std::optional<Scalar> value = scalar(operand)) scalars.push_back(*value);
  if (scalars.size() != operands.size() || width_of(type) == 0) return {};
  const std::optional<std::uint64_t> bits = evaluate(operation, scalars, width_of(type));
  if (!bits)
    fail(errc::kernel_not_supported, "{} is not supported in OpSpecConstantOp",
         to_string(operation));
  return Constant{type, *bits};
}

Folder::Folded Folder::fold_components(spv::Op operation, Id type, std::span<const Id> operands) {
  Constant vector{type};
  for (std::uint64_t index = 0; index < types_.count(type); ++index) {
    std::vector<Id> components;
    for (const Id operand : operands)
      components.push_back(is_vector(known_.at(operand).type) ? member(operand, index) : operand);
    Folded component = fold_scalars(operation, types_.member_type(type, index), components);
    if (!component) return {};
    vector.members.push_back(define(std::move(*component)));
  }
  return vector;
}

Folder::Folded Folder::bitcast(Id type, Id operand) {
  const auto component_of = [&](Id of) { return is_vector(of) ? types_.member_type(of, 0) : of; };
  const auto count_of = [&](Id of) { return is_vector(of) ? types_.count(of) : 1; };
  const Id from = known_.at(operand).type;
  const unsigned from_width = width_of(component_of(from));
  const unsigned to_width = width_of(component_of(type));
  if (from_width == 0 || to_width == 0) return {};
  if (from_width * count_of(from) != to_width * count_of(type))
    fail(errc::invalid, "invalid SPIR-V: a constant is bitcast from {} to {}",
         types_.spelling(from), types_.spelling(type));

  std::vector<std::uint64_t> components(count_of(type));
  for (std::uint64_t bit = 0; bit < to_width * components.size(); ++bit) {
    const Id source = is_vector(from) ? member(operand, bit / from_width) : operand;
    const std::uint64_t value = (known_.at(source).bits >> (bit % from_width)) & 1;
    components[bit / to_width] |= value << (bit % to_width);
  }
  if (!is_vector(type)) return Constant{type, components[0]};
  Constant vector{type};
  for (const std::uint64_t bits : components)
    vector.members.push_back(define({component_of(type), bits}));
  return vector;
}

Folder::Folded Folder::shuffle(Id type, std::span<const Word> operands) {
  constexpr Word undefined = ~Word{0};
  const std::uint64_t first_count = types_.count(known_.at(operands[0]).type);
  Constant vector{type};
  for (Word index : operands.subspan(2)) {
    if (index == undefined) index = 0;
    vector.members.push_back(index < first_count ? member(operands[0], index)
                                                 : member(operands[1], index - first_count));
  }
  return vector;
}

Folder::Folded Folder::insert(Id object, Id composite, std::span<const Word> path) {
  if (path.empty()) return known_.at(object);
  if (path.size() > limits::nesting)
    fail(errc::invalid, "a constant is nested over {} deep, the limit", limits::nesting);
  Constant copy{known_.at(composite).type};
  if (types_.count(copy.type) > limits::value_bytes)
    fail(errc::invalid, "a constant of type {} is too large to fold", types_.spelling(copy.type));
  const Id part = define(*insert(object, member(composite, path[0]), path.subspan(1)));
  for (std::uint64_t index = 0; index < types_.count(copy.type); ++index)
    copy.members.push_back(index == path[0] ? part : member(composite, index));
  return copy;
}

Id Folder::define(Id id, Constant value) {
  members_made_ += value.members.size() + 1;
  if (members_made_ > limits::folded_members)
    fail(errc::invalid, "the folded constants have over {} members, the limit",
         limits::folded_members);
  if (width_of(value.type) != 0)
    out_.add_scalar(module_.definition(value.type), id, value.bits);
  else
    out_.add({value.members.empty() ? OpConstantNull : OpConstantComposite, value.type, id,
              value.members});
  known_[id] = std::move(value);
  return id;
}

Id Folder::member(Id composite, std::uint64_t index) {
  const Constant& whole = known_.at(composite);
  const Id type = types_.member_type(whole.type, index);
  if (index < whole.members.size()) return whole.members[index];
  if (!whole.members.empty())
    fail(errc::invalid, "invalid SPIR-V: constant %{} has too few members", composite);
  Id& zero = zero_of_type_[type];
  if (zero == 0) zero = define({type});
  return zero;
}

unsigned Folder::width_of(Id type) const {
  const Instruction* definition = module_.find(type);
  if (!definition) return 0;
  if (definition->opcode == OpTypeBool) return 1;
  const bool is_number = definition->opcode == OpTypeInt || definition->opcode == OpTypeFloat;
  return is_number && scalar_type(module_, type) ? definition->operand(0) : 0;
}

bool Folder::is_vector(Id type) const {
  constexpr Word longest = 16;
  const Instruction& definition = module_.definition(type);
  return definition.opcode == OpTypeVector && definition.operand(1) <= longest;
}

} // namespace specfold::spirv
