#include "runtime/launch/fold_parameters.hpp"

#include "support/fail.hpp"

#include <algorithm>
#include <map>

namespace specfold::runtime {
namespace {

using spirv::Id;
using spirv::Word;
using spv::Op;
using ParameterKey = decltype(BuildOptions::folded_parameters)::value_type;

constexpr std::size_t header_words = 5;
constexpr std::size_t bound_word = 3;

std::optional<std::size_t> find_scalar(const KernelInfo& kernel, const ParameterKey& key) {
  for (std::size_t i = 0; i < kernel.parameters.size(); ++i) {
    const Parameter& parameter = kernel.parameters[i];
    const bool named = !parameter.name.empty() && key == ParameterKey(parameter.name);
    if (parameter.kind == ParameterKind::scalar &&
        (named || key == ParameterKey(static_cast<std::int64_t>(i))))
      return i;
  }
  return std::nullopt;
}

void append_constant(std::vector<Word>& words, const spirv::Instruction& type, Id id,
                     std::uint64_t bits) {
  Op opcode = bits == 0 ? Op::OpConstantFalse : Op::OpConstantTrue;
  std::vector<Word> operands{type.result, id};
  if (type.opcode != Op::OpTypeBool) {
    opcode = Op::OpConstant;
    operands.push_back(static_cast<Word>(bits));
    if (type.operand(0) > 32) operands.push_back(static_cast<Word>(bits >> 32));
  }
  words.push_back(static_cast<Word>((operands.size() + 1) << 16) | static_cast<Word>(opcode));
  words.insert(words.end(), operands.begin(), operands.end());
}

/// The words of an instruction that may define a parameter, or say something about one.
std::span<Word> declared_ids(std::span<Word> instruction) {
  if (instruction.size() < 3) return {};
  switch (static_cast<Op>(instruction[0] & 0xffff)) {
  case Op::OpFunctionParameter: return instruction.subspan(2, 1);
  case Op::OpName:
  case Op::OpDecorate:
  case Op::OpDecorateId:
  case Op::OpDecorateString: return instruction.subspan(1, 1);
  case Op::OpGroupDecorate: return instruction.subspan(2);
  default: return {};
  }
}

} // namespace

void check_folded_parameters(const BuildOptions& options, std::span<const KernelInfo> kernels) {
  for (const ParameterKey& key : options.folded_parameters) {
    const auto has_it = [&](const KernelInfo& kernel) { return !!find_scalar(kernel, key); };
    if (std::ranges::any_of(kernels, has_it)) continue;
    std::visit(
        [](const auto& name) {
          fail(errc::invalid, "cannot fold parameter '{}': no kernel takes it as a scalar", name);
        },
        key);
  }
}

std::vector<std::size_t> folded_positions(const BuildOptions& options, const KernelInfo& kernel) {
  std::vector<std::size_t> positions;
  for (const ParameterKey& key : options.folded_parameters)
    if (const auto position = find_scalar(kernel, key)) positions.push_back(*position);
  std::ranges::sort(positions);
  positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
  return positions;
}

// The constant takes over the parameter's ID, so that no use has to be found and rewritten.
spirv::Module fold_parameters(const spirv::Module& module, std::span<const std::size_t> positions,
                              std::span<const std::uint64_t> bits) {
  const spirv::Function& kernel = module.function(module.entry_points().front().function);
  std::vector<Word> words(module.words().begin(), module.words().end());
  std::vector<Word> constants;
  std::map<Id, Id> renamed;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    const spirv::Instruction& parameter = kernel.parameters[positions[i]];
    append_constant(constants, module.definition(parameter.type), parameter.result, bits[i]);
    renamed[parameter.result] = words[bound_word]++;
  }

  std::size_t first_function = words.size();
  for (std::size_t at = header_words; at < words.size(); at += words[at] >> 16) {
    if (static_cast<Op>(words[at] & 0xffff) == Op::OpFunction)
      first_function = std::min(first_function, at);
    for (Word& id : declared_ids(std::span(words).subspan(at, words[at] >> 16)))
      if (const auto found = renamed.find(id); found != renamed.end()) id = found->second;
  }
  words.insert(words.begin() + static_cast<std::ptrdiff_t>(first_function), constants.begin(),
               constants.end());
  return spirv::Module::parse(std::move(words));
}

} // namespace specfold::runtime
