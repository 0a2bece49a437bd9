#include "runtime/launch/images.hpp"

#include "program/convert.hpp"
#include "runtime/images/image_data.hpp"
#include "support/fail.hpp"

#include <algorithm>
#include <cstring>

namespace specfold::runtime {
namespace {

template <class Held> const Held* held_at(std::span<const Value> arguments, std::size_t index) {
  return index < arguments.size() ? std::get_if<Held>(&arguments[index].held()) : nullptr;
}

std::uint64_t field_of(const ImageData& image, spirv::ImageField field) {
  using enum spirv::ImageField;
  switch (field) {
  case width: return image.layout.size[0];
  case height: return image.layout.size[1];
  case depth: return image.layout.size[2];
  case row_pitch: return image.pitches.row / image.pixel_bytes;
  case slice_pitch: return image.pitches.slice / image.pitches.row;
  case texture: return image.texture()->handle;
  }
  return 0;
}

} // namespace

SpecializedKernel& kernel_for_images(SpecializedKernel& kernel, std::span<const Value> arguments) {
  const spirv::ImageBindings& bindings = kernel.frozen().bindings;
  spirv::ImageFacts facts;
  for (const spirv::BoundSampler& bound : bindings.sampler_parameters) {
    const auto* sampler = held_at<Sampler>(arguments, bound.parameter);
    facts.samplers.push_back(sampler != nullptr ? *sampler : Sampler{});
  }
  const auto has_linear = [](const std::vector<Sampler>& samplers) {
    return std::ranges::count(samplers, Filter::linear, &Sampler::filter) != 0;
  };
  const bool filters = has_linear(facts.samplers) || has_linear(bindings.constant_samplers);

  facts.images.reserve(bindings.images.size());
  for (const spirv::BoundImage& bound : bindings.images) {
    spirv::ImageFact& fact = facts.images.emplace_back();
    const auto* given = held_at<Image>(arguments, bound.parameter);
    if (given == nullptr) continue;
    const ImageData& image = *Access::impl(*given);
    fact.format = image.layout.format;
    fact.is_large = image.memory.size() / image.pixel_bytes > INT32_MAX;
    fact.has_texture = filters && !bound.is_writable && image.memory.device() == kernel.device() &&
                       image.texture() != nullptr;
  }
  return kernel.for_images(std::move(facts));
}

const Image& checked_image(const Parameter& parameter, const Value& value, const Device& device) {
  const auto* image = std::get_if<Image>(&value.held());
  if (image == nullptr) fail(errc::invalid, "expected an image, got {}", program::describe(value));
  const ImageLayout& layout = image->layout();
  if (layout.type != parameter.image_type)
    fail(errc::invalid, "the image is an {}", to_string(layout.type));
  if (parameter.written && is_srgb(layout.format.order))
    fail(errc::invalid, "a kernel cannot write {} pixels", to_string(layout.format.order));
  const DeviceAbilities& abilities = device.info().abilities;
  const std::size_t alignment = abilities.runs_on_host ? 1 : size_of(layout.format);
  if (reinterpret_cast<std::uintptr_t>(image->memory().data()) % alignment != 0)
    fail(errc::invalid, "its pixels are not aligned to {} bytes, as they must be on {}", alignment,
         device.info().id);
  return *image;
}

void check_sampler(const Value& value) {
  const auto* sampler = std::get_if<Sampler>(&value.held());
  if (sampler == nullptr)
    fail(errc::invalid, "expected a sampler, got {}", program::describe(value));
  if (sampler->addressing > Addressing::mirrored_repeat || sampler->filter > Filter::linear)
    fail(errc::invalid, "the sampler has a mode that does not exist");
}

void describe_images(const FrozenKernel& kernel, std::span<const Value> arguments,
                     std::byte* block) {
  for (const spirv::BoundImage& bound : kernel.bindings.images) {
    const ImageData& image = *Access::impl(std::get<Image>(arguments[bound.parameter].held()));
    for (std::size_t at = bound.first_field; const spirv::ImageField field : bound.fields) {
      const std::uint64_t bits = field_of(image, field);
      std::memcpy(block + kernel.block.offsets[at], &bits, kernel.info.parameters[at].layout.size);
      ++at;
    }
  }
}

} // namespace specfold::runtime
