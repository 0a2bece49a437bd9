#include "spirv/images.hpp"

#include "spirv/parameters.hpp"
#include "support/fail.hpp"

namespace specfold::spirv {
namespace {

using enum spv::Op;

// These belong to shaders, so `check_demands` has refused a kernel that came with them.
constexpr auto fact_decoration = spv::Decoration::Index;
constexpr auto first_field_decoration = spv::Decoration::Binding;

/// The operands of an `OpTypeImage`.
enum ImageOperand : std::uint8_t {
  dimension_operand = 1,
  arrayed_operand = 3,
  multisampled_operand = 4,
  access_operand = 7,
};

Word fact_bits(const ImageFact& fact) {
  return static_cast<Word>(fact.format.order) | static_cast<Word>(fact.format.type) << 8 |
         Word{fact.is_large} << 16 | Word{fact.has_texture} << 17;
}

ImageFact fact_of(Word bits) {
  return {{static_cast<ChannelOrder>(bits & 0xff), static_cast<ChannelType>(bits >> 8 & 0xff)},
          (bits >> 16 & 1) != 0,
          (bits >> 17 & 1) != 0};
}

std::vector<ImageField> fields_of(ImageType type, const ImageFact& fact) {
  using enum ImageField;
  std::vector fields{width};
  if (dimensions_of(type) > 1) fields.insert(fields.end(), {height, row_pitch});
  if (dimensions_of(type) > 2) fields.insert(fields.end(), {depth, slice_pitch});
  if (fact.has_texture) fields.push_back(texture);
  return fields;
}

std::span<const Instruction> kernel_parameters(const Module& module) {
  return module.function(module.entry_points().front().function).parameters;
}

template <class Fact> Fact take_next(std::span<const Fact>& facts) {
  if (facts.empty()) return {};
  const Fact fact = facts.front();
  facts = facts.subspan(1);
  return fact;
}

} // namespace

std::optional<ImageType> image_type(const Instruction& type) {
  using enum ImageType;
  if (type.opcode != OpTypeImage || type.operand(multisampled_operand) != 0) return std::nullopt;
  const bool is_array = type.operand(arrayed_operand) != 0;
  switch (static_cast<spv::Dim>(type.operand(dimension_operand))) {
  case spv::Dim::Dim1D: return is_array ? image1d_array : image1d;
  case spv::Dim::Dim2D: return is_array ? image2d_array : image2d;
  case spv::Dim::Dim3D: return is_array ? std::nullopt : std::optional(image3d);
  case spv::Dim::Buffer: return is_array ? std::nullopt : std::optional(image1d_buffer);
  default: return std::nullopt;
  }
}

bool is_writable_image(const Instruction& type) {
  return type.opcode == OpTypeImage && type.operands.size() > access_operand &&
         type.operands[access_operand] != static_cast<Word>(spv::AccessQualifier::ReadOnly);
}

Sampler constant_sampler(const Instruction& constant) {
  if (constant.operand(0) > static_cast<Word>(Addressing::mirrored_repeat) ||
      constant.operand(1) > 1 || constant.operand(2) > 1)
    fail(errc::build, "sampler %{} has a mode that does not exist", constant.result);
  return {constant.operand(1) != 0, static_cast<Addressing>(constant.operand(0)),
          static_cast<Filter>(constant.operand(2))};
}

Word sampler_bits(Sampler sampler) {
  return Word{sampler.normalized} | static_cast<Word>(sampler.addressing) << 1 |
         static_cast<Word>(sampler.filter) << 4;
}

Sampler sampler_of(Word bits) {
  return {(bits & 1) != 0, static_cast<Addressing>(bits >> 1 & 7),
          static_cast<Filter>(bits >> 4 & 1)};
}

Module bind_images(const Module& module, const ImageFacts& facts) {
  std::span<const ImageFact> images = facts.images;
  std::span<const Sampler> samplers = facts.samplers;
  std::vector<NewParameter> hidden;
  Writer decorations;
  bool has_any = false;
  const std::span<const Instruction> parameters = kernel_parameters(module);
  for (const Instruction& parameter : parameters) {
    const auto decorate = [&](spv::Decoration kind, Word value) {
      decorations.add(OpDecorate, {parameter.result, static_cast<Word>(kind), value});
      has_any = true;
    };
    const Instruction& declared = module.definition(parameter.type);
    if (declared.opcode == OpTypeSampler)
      decorate(fact_decoration, sampler_bits(take_next(samplers)));
    const std::optional<ImageType> type = image_type(declared);
    if (!type) continue;
    const ImageFact fact = take_next(images);
    decorate(fact_decoration, fact_bits(fact));
    decorate(first_field_decoration, parameters.size() + hidden.size());
    for (const ImageField field : fields_of(*type, fact))
      hidden.push_back({.bits = field == ImageField::texture ? 64U : 32U});
  }
  return has_any ? append_parameters(module, hidden, decorations) : module;
}

ImageBindings find_image_bindings(const Module& module) {
  ImageBindings bindings;
  const std::span<const Instruction> parameters = kernel_parameters(module);
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    const auto decoration = [&](spv::Decoration kind) {
      const Decoration* found = module.find_decoration(parameters[index].result, kind);
      if (found == nullptr || found->operands.empty())
        fail(errc::build, "nothing is known of the image or sampler in parameter {}", index);
      return found->operands.front();
    };
    const Instruction& declared = module.definition(parameters[index].type);
    if (declared.opcode == OpTypeSampler)
      bindings.sampler_parameters.push_back({index, sampler_of(decoration(fact_decoration))});
    if (const std::optional<ImageType> type = image_type(declared)) {
      const ImageFact fact = fact_of(decoration(fact_decoration));
      bindings.images.push_back({index, *type, is_writable_image(declared), fact,
                                 fields_of(*type, fact), decoration(first_field_decoration)});
    }
  }
  for (const Instruction& global : module.globals())
    if (global.opcode == OpConstantSampler)
      bindings.constant_samplers.push_back(constant_sampler(global));
  return bindings;
}

} // namespace specfold::spirv
